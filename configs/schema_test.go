package configs

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/invopop/jsonschema"
)

var update = flag.Bool("update", false, "write job.schema.json again")

// TestTheSchemaFollowsTheTypes generates the schema, so the command links no generator.
func TestTheSchemaFollowsTheTypes(t *testing.T) {
	type schema = jsonschema.Schema
	text := &schema{Type: "string"}
	orVariable := func(s *schema) *schema { return &schema{AnyOf: []*schema{s, {Type: "string", Pattern: `\$\{`}}} }
	r := jsonschema.Reflector{FieldNameTag: "mapstructure", DoNotReference: true, Anonymous: true, RequiredFromJSONSchemaTags: true}
	r.Mapper = func(t reflect.Type) *schema {
		switch t {
		case reflect.TypeFor[time.Duration]():
			return &schema{Type: "string"}
		case reflect.TypeFor[Size]():
			return &schema{AnyOf: []*schema{text, {Type: "integer"}}}
		case reflect.TypeFor[int]():
			return orVariable(&schema{Type: "integer", Minimum: "0"})
		case reflect.TypeFor[bool]():
			return orVariable(&schema{Type: "boolean"})
		case reflect.TypeFor[[]string]():
			return &schema{AnyOf: []*schema{text, {Type: "array", Items: text}}}
		}
		return nil
	}
	if err := r.AddGoComments(reflect.TypeFor[Job]().PkgPath(), "."); err != nil {
		t.Fatal(err)
	}
	job := r.Reflect(Settings{})
	job.Title, job.Description = "doris-etl job", "A job file, or a file that one includes."
	job.PatternProperties = map[string]*schema{`^(x-|\$schema$)`: {}}
	targets := job.Properties.Value("targets")
	columns := targets.Items.Properties.Value("columns")
	columns.Type, columns.AnyOf = "", r.Mapper(reflect.TypeFor[[]string]()).AnyOf
	describeByKeys(job, reflect.TypeFor[Settings]())
	job.Properties.Value("name").Description = "name is what the job's runs are recorded under. Under another, its files are loaded again."

	want, err := json.MarshalIndent(job, "", "  ")
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile("job.schema.json", want, 0o666)
	}
	got, _ := os.ReadFile("job.schema.json")
	if diff := cmp.Diff(string(want), strings.ReplaceAll(string(got), "\r", "")); diff != "" || err != nil {
		t.Errorf("run go test ./configs -run Schema -update (%v):\n%s", err, diff)
	}
}

// describeByKeys starts each description with the key, in place of the field's name.
func describeByKeys(s *jsonschema.Schema, t reflect.Type) {
	if t.Kind() == reflect.Slice && s.Items != nil {
		s, t = s.Items, t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return
	}
	for key, field := range fieldsOf(t) {
		property := s.Properties.Value(key)
		if rest, ok := strings.CutPrefix(property.Description, field.Name); ok {
			property.Description = key + rest
		}
		property.Description = strings.ReplaceAll(property.Description, "\n", " ")
		describeByKeys(property, field.Type)
	}
}
