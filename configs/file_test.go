package configs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
)

// readFiles writes files, given as names and contents, into a folder and reads the first.
func readFiles(t *testing.T, dir string, arguments []string, files ...string) (*File, error) {
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	flags := new(pflag.FlagSet)
	AddFlags(flags)
	AddDorisFlags(flags)
	if err := flags.Parse(arguments); err != nil {
		t.Fatal(err)
	}
	return ReadFile(filepath.Join(dir, files[0]), flags)
}

func march1(f *File) Period {
	period, _, _ := f.Calendar.Parse("2026-03-01")
	return period
}

func TestEveryWayToSaveAJobGivesTheSame(t *testing.T) {
	const clean = `name: "0123"
start: "2026-03-01"
source:
  paths: ["in/{date}"]
targets:
  - table: dw.t
    overwrite: "{date}"
    create_table: true
    columns: "a,\nb"
doris:
  mysql: ["fe1:9030", "fe2:9030"]
  password: "1e3"
`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	dir := t.TempDir()
	want := &Job{
		Name: "0123", Timezone: "UTC", Source: Source{Paths: []string{filepath.Join(dir, "in") + "/2026-03-01"}, ColumnNames: []string{}},
		Targets: []Target{{Table: "dw.t", Overwrite: "2026-03-01", CreateTable: true, Columns: "a,\nb"}},
		Doris:   Doris{MySQL: []string{"fe1:9030", "fe2:9030"}, User: "root", Password: "1e3", HTTP: []string{}, Backends: []string{}, AddressMap: []string{}},
	}
	for name, text := range map[string]string{
		"clean.yaml":   clean,
		"windows.YML":  "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"notepad.yaml": utf16,
		"typed.yaml": `---
x-shared: &shared {table: dw.t, create_table: yes}
name: 0123
start: 2026-03-01
source:
  paths: ./in/{date}
targets:
  <<: *shared
  overwrite: {date}
  columns: [a, b]
doris:
  mysql: fe1:9030, fe2:9030
  password: 1e3
---
`,
		"job.json": "\uFEFF{\"name\":\"0123\",\r\n\t\"start\":\"2026-03-01\"," + `"source":{"paths":["in\/{date}"]},"doris":{"mysql":["fe1:9030","fe2:9030"],"password":"1e3"},
			"targets":[{"table":"dw.t","overwrite":"{date}","create_table":true,"columns":"a,\nb"}]}`,
		"job.toml": "\uFEFF" + `name = "0123"
start = 2026-03-01
source.paths = ["in/{date}"]
doris = {mysql = ["fe1:9030", "fe2:9030"], password = "1e3"}
[[targets]]
table = "dw.t"
overwrite = "{date}"
create_table = true
columns = ["a", "b"]`,
	} {
		f, err := readFiles(t, dir, nil, name, text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, f.For(march1(f))); diff != "" || f.Start != "2026-03-01" {
			t.Errorf("%s starts at %s (-want +got):\n%s", name, f.Start, diff)
		}
	}
}

const least = "name: a\nsource: {paths: in}\ntargets: {output: o.csv}\n"

func TestFlagsOverrideVariablesOverrideTheJobOverridesWhatItIncludes(t *testing.T) {
	t.Setenv("DORIS_ETL_WORKERS", "3")
	t.Setenv("DORIS_ETL_USER", "variable")
	t.Setenv("DORIS_PASSWORD", "another cluster's")
	t.Setenv("WORD", "a: b\n# {c}")
	dir := t.TempDir()
	f, err := readFiles(t, dir, []string{"--user", "flag"},
		"jobs/a.yaml", least+"include: ../shared/c.toml\nworkers: 2\nmemory: 1GiB\ndoris: {user: job, password: '${WORD}'}",
		"shared/c.toml", "memory = '2GiB'\ntemp_dir = 'tmp'\nwait_timeout = '1h'\n[doris]\nmysql = 'fe:9030'\npassword_file = 'p'")
	if err != nil {
		t.Fatal(err)
	}
	password, _ := f.Doris.password()
	got := []any{f.Doris.User, f.Workers, f.Memory, f.Doris.MySQL, password, f.TempDir, f.WaitTimeout, f.LookBack}
	want := []any{"flag", 3, Size(1 << 30), []string{"fe:9030"}, "a: b\n# {c}", filepath.Join(dir, "shared", "tmp"), time.Hour, 3}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAllFaultsAreToldAtOnce(t *testing.T) {
	dir := t.TempDir()
	_, err := readFiles(t, dir, nil, "a.yaml", `name: a
shedule: "@daily"
timezone: Mars/Olympus
wait_for: _SUCCESS
workers: 1.9
source:
  paths: [in, "{dat}"]
where: a = = 1
targets:
  - table: dw.t
    overwrite:
  - output: o.txt
  - table: dw.u
    columns: a, b=(
    reload: true
  - columns: a
doris:
  http: {fe: 8030}
`)
	var got []string
	for line := range strings.Lines(strings.ReplaceAll(fmt.Sprint(err), dir+string(filepath.Separator), "")) {
		if !strings.HasPrefix(line, " ") {
			got = append(got, line)
		}
	}
	want := []string{
		`a.yaml:2: shedule: there is no such key; did you mean "schedule"?`,
		`a.yaml:3: timezone: "Mars/Olympus" is not a time zone`,
		`a.yaml:4: wait_for: there is no such key here; it goes under source`,
		`a.yaml:5: workers: "1.9" is not a whole number`,
		`a.yaml:7: source.paths[1]: {dat} is not a placeholder`,
		`a.yaml:8: where: `,
		`a.yaml:11: targets[0].overwrite: it has no value`,
		`a.yaml:12: targets[1]: the output "o.txt" must end in`,
		`a.yaml:14: targets[2].columns: `,
		`a.yaml:15: targets[2].reload: each retry would load the files again`,
		`a.yaml:16: targets[3]: a target needs a table or an output`,
		`a.yaml:18: doris.http[0]: expected one value`,
	}
	for i := range min(len(got), len(want)) {
		got[i] = got[i][:min(len(got[i]), len(want[i]))]
	}
	if diff := cmp.Diff(want, got); diff != "" || !errors.Is(err, ErrInvalid) {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestFilesThatAreRefused(t *testing.T) {
	dir := t.TempDir()
	for _, c := range [][3]string{
		{"a.yaml", "", "it is empty"},
		{"a.yaml", "- a", "expected keys with values"},
		{"a.yaml", least + "---\n" + least, "line 4: a second job"},
		{"a.yaml", least + "name: b", `"name" already defined`},
		{"a.json", `{"name": "a", "name": "b"}`, `"name" already defined`},
		{"a.yaml", least + "schedule: * * * * *", "put a value in quotes"},
		{"a.yaml", least + "where: !a OR b", "starts with ! goes in quotes"},
		{"a.yaml", least + "where: ! deleted", "starts with ! goes in quotes"},
		{"a.yaml", least + "Where: a", `did you mean "where"?`},
		{"a.yaml", least + "include: a.yaml", "only the job's own file"},
		{"a.yaml", least + "include: none.yaml", "none.yaml: "},
		{"a.yaml", least + "state_dir: ~/state", "write ${HOME}"},
		{"a.yaml", least + "wait_timeout: 60", "not a time such as"},
		{"a.yaml", least + "start: 2026-03-01", "has no {date}"},
		{"a.yaml", least + "x-a: &a {<<: *a}\ndoris: *a", "contains itself"},
		{"a.yaml", least + strings.Repeat("#", 1<<20), "larger than the limit"},
		{"a.yaml", strings.TrimPrefix(least, "name: a"), "the job needs a name"},
		{"a.yaml", "name: a\nsource: {paths: 'in/*/{date}', wait_for: _SUCCESS}", "no one folder for the marker"},
		{"a.yaml", "name: a\nsource: {paths: in}\ntargets: {table: a.b}", "address"},
		{"a.yaml", "name:\u00a0a\nworkers: 1", "line 1 has a U+00A0"},
		{"a.yaml", "```yaml\n" + least, "line 1: it starts with Markdown"},
		{"a.json", "\n\t{\"workers\": 2.0, \"retries\": 2.5}", `a.json:2: retries: "2.5"`},
		{"a.toml", "name = 'a'\nsource = ", "line 2: "},
		{"a.txt", least, "ends in .yaml"},
	} {
		if _, err := readFiles(t, dir, nil, c[0], c[1]); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.200s\ngot %v, want %s", c[1], err, c[2])
		}
	}
}

func TestSecretsAreNotShown(t *testing.T) {
	t.Setenv("ETL_PASSWORD", "hunter2")
	f, err := readFiles(t, t.TempDir(), nil, "a.yaml", least+"doris: {password: '${ETL_PASSWORD}'}")
	if err != nil {
		t.Fatal(err)
	}
	if shown := fmt.Sprint(f.Show(Period{})); strings.Contains(shown, "hunter2") || !strings.Contains(shown, "password:[hidden]") {
		t.Error(shown)
	}
	for _, misuse := range []string{
		"where: a = '${ETL_PASSWORD}'", "doris: {user: '${ETL_PASSWORD}'}", "workers: ${ETL_PASSWORD}",
		"doris: {password: [hunter2]}", "doris: {password: *hunter2}", "doris: {password:hunter2}",
		"doris: {http: 'http://etl:hunter2@fe:8030'}", "doris: {mysql: 'etl:hunter2@fe:9030'}", "s3: {endpoint: 'http://key:hunter2@s3'}",
	} {
		if _, err := readFiles(t, t.TempDir(), nil, "a.yaml", least+misuse); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", misuse, err)
		}
	}
}

func FuzzReadFile(f *testing.F) {
	f.Add(least + "where: a = '{date-1:%Y}' -- ${B:-c}\nschedule: 1 2 * * *\nstart: 2026-03-01")
	f.Add("name: a\nsource: {paths: ['@{hour-2..hour:%d%H}'], wait_for: x/y}\ntargets: [{output: '{date}.csv', columns: [a, b]}]")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		file, err := readFiles(t, dir, nil, "a.yaml", text)
		if err == nil {
			period := file.Calendar.LastWhole(time.Now())
			file.Show(period)
			if err := file.For(period).Validate(); err != nil {
				t.Errorf("it is read, but %v", err)
			}
		}
	})
}
