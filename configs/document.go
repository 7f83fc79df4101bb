package configs

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/doris-etl/doris-etl/internal/suggest"
)

// document is one file on its way to viper. It goes by the type of each setting and
// not by what a value looks like, so that 2026-03-01 is no time and 0123 no number.
type document struct {
	path, folder string
	lines        map[string]int // by key
	faults       []fault
}

type fault struct {
	key string
	err error
}

func (d *document) failf(key, format string, args ...any) {
	d.faults = append(d.faults, fault{key, fmt.Errorf(format, args...)})
}

// failed reports whether a fault is known at or within a key.
func (d *document) failed(key string) bool {
	return slices.ContainsFunc(d.faults, func(f fault) bool {
		rest, ok := strings.CutPrefix(f.key, key)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// err lists the faults in the file's order.
func (d *document) err() error {
	slices.SortStableFunc(d.faults, func(a, b fault) int { return d.lines[a.key] - d.lines[b.key] })
	var all []error
	for _, f := range d.faults {
		place := d.path
		if line := d.lines[f.key]; line > 0 {
			place += ":" + strconv.Itoa(line)
		}
		if f.key != "" {
			place += ": " + f.key
		}
		all = append(all, fmt.Errorf("%s: %w", place, f.err))
	}
	return errors.Join(all...)
}

// readDocument returns a file's settings, without those that have faults.
func readDocument(path string) (*document, map[string]any, error) {
	d := &document{path: path, lines: map[string]int{}}
	root, err := parseFile(path)
	if err == nil {
		d.folder, err = filepath.Abs(filepath.Dir(path))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	settings, ok := d.value(root, reflect.TypeFor[Settings](), "").(map[string]any)
	if !ok {
		return nil, nil, d.err()
	}
	return d, settings, nil
}

// value returns what a node holds for a setting of the given type, or nil after a fault.
func (d *document) value(n *yaml.Node, t reflect.Type, key string) any {
	if key != "" && d.lines[key] == 0 {
		d.lines[key] = n.Line
	}
	n = cmp.Or(n.Alias, n)
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		d.failf(key, "a value that starts with ! goes in quotes")
	case t.Kind() == reflect.Struct && n.Kind == yaml.MappingNode:
		return d.section(n, t, key)
	case t.Kind() == reflect.Struct:
		d.failf(key, "expected keys with values, such as %s", strings.Join(slices.Sorted(maps.Keys(fieldsOf(t))), ", "))
	case t.Kind() == reflect.Slice:
		return d.list(n, t, key)
	default:
		value, err := d.scalar(n, t, key)
		if err == nil {
			return value
		}
		d.failf(key, "%w", err)
	}
	return nil
}

// fieldsOf returns a section's settings by key.
func fieldsOf(t reflect.Type) map[string]*reflect.StructField {
	fields := map[string]*reflect.StructField{}
	for field := range t.Fields() {
		switch name := field.Tag.Get("mapstructure"); name {
		case ",squash":
			maps.Copy(fields, fieldsOf(field.Type))
		case "-", "":
		default:
			fields[name] = &field
		}
	}
	return fields
}

func (d *document) section(n *yaml.Node, t reflect.Type, key string) any {
	prefix := strings.TrimPrefix(key+".", ".")
	for i := 0; i < len(n.Content); i += 2 {
		d.lines[prefix+n.Content[i].Value] = n.Content[i].Line
	}
	var children map[string]yaml.Node
	if err := n.Decode(&children); err != nil { // a key is there twice, or is no word
		d.failf(key, "%s", strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:\n  "))
		return nil
	}
	fields, settings := fieldsOf(t), map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(children)) {
		switch child := children[name]; {
		case key == "" && (name == "$schema" || strings.HasPrefix(name, "x-")):
		case fields[name] == nil && strings.Contains(name, ":"): // the rest may be a password
			name, _, _ = strings.Cut(name, ":")
			d.failf(prefix+name, "a space must follow the colon")
		case fields[name] == nil:
			d.failf(prefix+name, "there is no such key%s", hint(name, fields))
		default:
			if value := d.value(&child, fields[name].Type, prefix+name); value != nil {
				settings[name] = value
			}
		}
	}
	return settings
}

// hint says what an unknown key should be, or where.
func hint(name string, fields map[string]*reflect.StructField) string {
	known, top := slices.Sorted(maps.Keys(fields)), fieldsOf(reflect.TypeFor[Settings]())
	if top[name] != nil {
		return " here; it goes at the top level"
	}
	for _, section := range slices.Sorted(maps.Keys(top)) {
		t := top[section].Type
		if t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() == reflect.Struct && fieldsOf(t)[name] != nil {
			return " here; it goes under " + section
		}
	}
	return cmp.Or(suggest.Hint(name, known), "; the keys are "+strings.Join(known, ", "))
}

// list takes one item for a list of one. Unless they are paths, items in one text are
// separated by commas, as in a flag.
func (d *document) list(n *yaml.Node, t reflect.Type, key string) any {
	if n.Kind == yaml.ScalarNode && t.Elem().Kind() == reflect.String && key != "source.paths" && key != "include" {
		text, ok := d.value(n, t.Elem(), key).(string)
		if !ok {
			return nil
		}
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	}
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = d.value(item, t.Elem(), fmt.Sprintf("%s[%d]", key, i))
	}
	return values
}

var (
	// templateKeys keep their variables until their placeholders are read.
	templateKeys = []string{"paths", "wait_for", "where", "columns", "output", "overwrite"}
	fileKeys     = []string{"include", "password_file", "tls_ca", "temp_dir", "state_dir"}
	truths       = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}
)

func (d *document) scalar(n *yaml.Node, t reflect.Type, key string) (any, error) {
	name, _, _ := strings.Cut(key[strings.LastIndexByte(key, '.')+1:], "[")
	isSecret := t == reflect.TypeFor[Secret]()
	text, err := textOf(n, name)
	switch {
	case err != nil:
		return nil, err
	case isSecret:
		return expandVariables(text, true)
	case strings.TrimSpace(text) == "" || n.Tag == "!!null":
		return nil, errors.New("it has no value; give one, or leave the key out")
	case slices.Contains(templateKeys, name):
		return text, nil
	}
	if text, err = expandVariables(text, false); err != nil || text == "" {
		return nil, err
	}
	if slices.Contains(fileKeys, name) {
		return d.resolve(text)
	}
	return convert(strings.TrimSpace(text), t)
}

func textOf(n *yaml.Node, name string) (string, error) {
	switch {
	case n.Kind == yaml.ScalarNode:
		return n.Value, nil
	case n.Kind == yaml.MappingNode && n.Style == yaml.FlowStyle && len(n.Content) == 2 && n.Content[1].Tag == "!!null":
		return "{" + n.Content[0].Value + "}", nil // {date} without quotes
	case n.Kind == yaml.SequenceNode && name == "columns":
		var columns []string
		err := n.Decode(&columns)
		if err != nil {
			err = errors.New("expected a list of columns; put one in quotes if it has \": \" in it")
		}
		return strings.Join(columns, ",\n"), err
	case n.Kind == yaml.SequenceNode:
		return "", errors.New("expected one value, not a list")
	}
	return "", errors.New("expected one value, not keys; put it in quotes if it has braces or \": \" in it")
}

func convert(text string, t reflect.Type) (any, error) {
	if reader, ok := reflect.New(t).Interface().(encoding.TextUnmarshaler); ok {
		return text, reader.UnmarshalText([]byte(text))
	}
	switch {
	case t == reflect.TypeFor[time.Duration]():
		if duration, err := time.ParseDuration(text); err == nil && duration >= 0 {
			return duration, nil
		}
		return nil, fmt.Errorf("%q is not a time such as 30m or 6h", text)
	case t.Kind() == reflect.Bool:
		if truth, ok := truths[strings.ToLower(text)]; ok {
			return truth, nil
		}
		return nil, fmt.Errorf("%q is neither true nor false", text)
	case t.Kind() == reflect.Int:
		if number, err := strconv.Atoi(strings.TrimSuffix(text, ".0")); err == nil && number >= 0 {
			return number, nil
		}
		return nil, fmt.Errorf("%q is not a whole number such as 0 or 3", text)
	}
	return text, nil
}

// resolve starts a relative path at the document's folder.
func (d *document) resolve(path string) (string, error) {
	switch {
	case strings.HasPrefix(path, "~/"):
		return "", errors.New("only a shell reads ~; write ${HOME}")
	case filepath.IsAbs(path) || strings.Contains(path, "://"):
		return path, nil
	}
	return filepath.Join(d.folder, path), nil
}
