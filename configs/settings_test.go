package configs

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func jobFromFlags(t *testing.T, args ...string) (*Job, error) {
	t.Helper()
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	AddFlags(flags)
	AddDorisFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return FromFlags(flags)
}

func TestAFlagBeatsAVariableBeatsTheDefault(t *testing.T) {
	t.Setenv("DORIS_ETL_WORKERS", "3")
	t.Setenv("DORIS_ETL_TEMP_DIR", "from the variable")
	t.Setenv("DORIS_ETL_HTTP", "http://a:8030,http://b:8030")
	job, err := jobFromFlags(t, "--workers=5", "--memory=1.5GiB", "--skip-bad-ids")
	if err != nil {
		t.Fatal(err)
	}
	if job.Workers != 5 || job.Budget() != 3<<29 || !job.SkipBadIDs || job.TempDir != "from the variable" || job.Timezone != "UTC" ||
		!slices.Equal(job.Doris.HTTP, []string{"http://a:8030", "http://b:8030"}) {
		t.Errorf("got %+v", job)
	}
}

func TestSizes(t *testing.T) {
	const refused = -1
	for text, want := range map[string]Size{
		"512MiB": 512 << 20, "512 mib": 512 << 20, "2GB": 2e9, "1024": 1024,
		"lots": refused, "-1GiB": refused, "9EiB": refused,
	} {
		job, err := jobFromFlags(t, "--memory", text)
		if errors.Is(err, ErrInvalid) != (want == refused) || err == nil && job.Memory != want {
			t.Errorf("%s gave %+v and error %v, want %d", text, job, err, want)
		}
	}
}

func TestValidateNamesTheFault(t *testing.T) {
	for want, spoil := range map[string]func(*Job){
		"no input":                 func(j *Job) { j.Source.Paths = nil },
		"an input path is empty":   func(j *Job) { j.Source.Paths[0] = "" },
		"no target":                func(j *Job) { j.Targets = nil },
		"at least 16 MiB":          func(j *Job) { j.Memory = 512 },
		"workers is -1":            func(j *Job) { j.Workers = -1 },
		`"Mars" is not a time`:     func(j *Job) { j.Timezone = "Mars" },
		`"Local" is not a time`:    func(j *Job) { j.Timezone = "Local" },
		"must end in .parquet":     func(j *Job) { j.Targets[0].Output = "uv.xlsx" },
		"both an output and a":     func(j *Job) { j.Targets[0].Table = "dw.uv" },
		"two targets write":        func(j *Job) { j.Targets = append(j.Targets, Target{Output: "./uv.CSV"}) },
		"expected a closing paren": func(j *Job) { j.Targets[0].Columns = "n=count(*" },
	} {
		job := &Job{Source: Source{Paths: []string{"events"}}, Targets: []Target{{Output: "uv.CSV"}}}
		if err := job.Validate(); err != nil {
			t.Fatal(err)
		}
		spoil(job)
		if err := job.Validate(); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func TestPasswordFileAsEditorsSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	for _, content := range []string{"p w ", "p w \n", "\uFEFFp w \r\n", "\xff\xfep\x00 \x00w\x00 \x00\r\x00\n\x00"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if config, err := (&Doris{Password: "other", PasswordFile: path}).Connection(); err != nil || config.Password != "p w " {
			t.Errorf("%q gave the password %q and error %v", content, config.Password, err)
		}
	}
}

func TestAJobDoesNotShowItsPassword(t *testing.T) {
	t.Setenv("DORIS_PASSWORD", "s3cret")
	job, err := jobFromFlags(t)
	if err != nil || job.Doris.Password != "s3cret" {
		t.Fatalf("the password was not read: %v", err)
	}
	encoded, err := json.Marshal(job)
	if shown := fmt.Sprintf("%v %+v %#v %s", job, job, job, encoded); err != nil || strings.Contains(shown, "s3cret") {
		t.Errorf("got %s and error %v", shown, err)
	}
}
