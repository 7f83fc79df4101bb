package configs

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/doris-etl/doris-etl/internal/expr"
)

// Settings are what a job file can hold.
type Settings struct {
	Job `mapstructure:",squash"`

	// Include names files of settings that jobs share, such as a connection. A later
	// one overrides an earlier one, and the job overrides them all.
	Include []string `mapstructure:"include"`
	// Schedule is a cron expression, such as "30 2 * * *", in the job's zone.
	Schedule string `mapstructure:"schedule"`
	// Start is the first date or hour that the scheduler runs. The default is the one
	// that is due when it first sees the job.
	Start string `mapstructure:"start"`
	// LookBack is the number of earlier periods in which the scheduler looks for late
	// or rewritten files. The default is 3.
	LookBack int `mapstructure:"look_back"`
	// WaitTimeout is how long the scheduler waits for a period's input before it calls
	// that a failure. The default is 6h.
	WaitTimeout time.Duration `mapstructure:"wait_timeout"`
	// Retries is how often the scheduler tries a failed period again between scheduled
	// times: after a minute, and then twice as long each time, up to an hour. The default is 24.
	Retries int `mapstructure:"retries"`
}

// maxCatchUp is the most periods that a job can start in the past.
const maxCatchUp = 100_000

// ownKeys cannot come from an included file.
var ownKeys = []string{"name", "source", "where", "targets", "include"}

// File is a job that runs again and again, once for each period of its calendar.
// In its own settings the placeholders are not filled in: [File.For] does that.
type File struct {
	Settings
	Calendar Calendar
	// Cron is valid if there is a schedule.
	Cron Cron

	document  *document
	templates map[string]template // by key
}

// ReadFile reads a job in YAML, TOML or JSON. The flags that were given override
// DORIS_ETL_* variables, which override the file. The error lists all the file's faults.
func ReadFile(path string, flags *pflag.FlagSet) (*File, error) {
	f := &File{templates: map[string]template{}}
	if err := f.read(path, flags); err != nil {
		return nil, Invalid(err)
	}
	return f, nil
}

func (f *File) read(path string, flags *pflag.FlagSet) error {
	settings, err := bind(flags)
	if err != nil {
		return err
	}
	settings.SetDefault("look_back", 3)
	settings.SetDefault("wait_timeout", 6*time.Hour)
	settings.SetDefault("retries", 24)
	d, own, err := readDocument(path)
	if err != nil {
		return err
	}
	f.document = d
	settings.Set("name", cmp.Or(own["name"], any(""))) // under another name its files would be loaded again
	var faults []error
	included, _ := own["include"].([]any)
	for _, path := range included {
		if path, ok := path.(string); ok {
			faults = append(faults, include(settings, path))
		}
	}
	if err := errors.Join(merge(settings, own), decode(settings, &f.Settings)); err != nil {
		return errors.Join(d.err(), err)
	}
	f.parseTemplates()
	f.checkSchedule()
	if errors.Join(faults...) == nil {
		f.checkJob()
	}
	return errors.Join(d.err(), errors.Join(faults...))
}

func include(settings *viper.Viper, path string) error {
	d, shared, err := readDocument(path)
	if err != nil {
		return err
	}
	for _, key := range ownKeys {
		if _, ok := shared[key]; ok {
			d.failf(key, "only the job's own file can have this key")
			delete(shared, key)
		}
	}
	return errors.Join(d.err(), merge(settings, shared))
}

// merge lets a password take the place of an earlier file's password file, which would outrank it.
func merge(settings *viper.Viper, file map[string]any) error {
	if doris, ok := file["doris"].(map[string]any); ok && doris["password"] != nil && doris["password_file"] == nil {
		doris["password_file"] = ""
	}
	return settings.MergeConfigMap(file)
}

// eachTemplate visits the settings of a job that can hold placeholders, apart from its input paths.
func eachTemplate(job *Job, visit func(key string, text *string, s syntax)) {
	visit("source.wait_for", &job.Source.WaitFor, plainText)
	visit("where", &job.Where, sqlText)
	for i := range job.Targets {
		t, key := &job.Targets[i], fmt.Sprintf("targets[%d].", i)
		visit(key+"columns", &t.Columns, sqlText)
		visit(key+"where", &t.Where, sqlText)
		visit(key+"output", &t.Output, plainText)
		visit(key+"overwrite", &t.Overwrite, plainText)
	}
}

func pathKey(i int) string { return fmt.Sprintf("source.paths[%d]", i) }

func (f *File) parseTemplates() {
	parse := func(key string, text *string, s syntax) {
		t, err := parseTemplate(strings.TrimSpace(*text), s)
		isPath := s == inputPath || strings.HasSuffix(key, ".output") || key == "source.wait_for" && !IsMarkerName(t.pattern())
		if err == nil && s == inputPath && t.followsWildcard() && IsMarkerName(f.Source.WaitFor) {
			err = errors.New("its period comes after a wildcard, so it has no one folder for the marker; give source.wait_for a whole path")
		}
		if err == nil && isPath && t.pattern() != "" {
			err = f.anchor(t, s)
		}
		if err != nil {
			f.document.failf(key, "%w", err)
			return
		}
		f.templates[key], f.Calendar.Unit = t, t.unit(f.Calendar.Unit)
	}
	for i := range f.Source.Paths {
		parse(pathKey(i), &f.Source.Paths[i], inputPath)
	}
	eachTemplate(&f.Job, parse)
}

// IsMarkerName reports whether a wait_for is a name in each input folder, and not a path.
func IsMarkerName(waitFor string) bool { return waitFor != "" && !strings.ContainsAny(waitFor, `/\`) }

// anchor starts a relative path at the job file, whose folder's name is no pattern.
func (f *File) anchor(t template, s syntax) error {
	start, list := t[0].text, ""
	if s == inputPath && strings.HasPrefix(start, "@") {
		start, list = start[1:], "@"
	}
	if resolved, err := f.document.resolve(start); err != nil || resolved == start {
		return err
	}
	folder := f.document.folder
	for start = strings.TrimPrefix(start, "./"); strings.HasPrefix(start, "../"); start = start[len("../"):] {
		folder = filepath.Dir(folder)
	}
	if s == inputPath && list == "" && runtime.GOOS != "windows" && slices.ContainsFunc(t, func(p piece) bool { return hasWildcard(p.text) }) {
		folder = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(folder)
	}
	t[0].text = list + strings.TrimSuffix(folder, string(filepath.Separator)) + string(filepath.Separator) + start
	return nil
}

func (f *File) checkSchedule() {
	d := f.document
	var err error
	if f.Calendar.Zone, err = f.Zone(); err != nil {
		d.failf("timezone", "%w", err)
		f.Calendar.Zone, f.Timezone = time.UTC, "UTC"
	}
	if f.Schedule != "" {
		if f.Cron, err = ParseCron(f.Schedule, f.Calendar.Zone); err != nil {
			d.failf("schedule", "%w", err)
		}
	}
	if f.Start != "" && !d.failed("source") {
		if first, _, err := f.Calendar.Parse(f.Start); err != nil {
			d.failf("start", "%w", err)
		} else if time.Since(first.End())/first.Unit.length() > maxCatchUp {
			d.failf("start", "%s is more than %d %ss ago", f.Start, maxCatchUp, first.Unit)
		}
	}
	if f.LookBack > maxOffset {
		d.failf("look_back", "it is at most %d", maxOffset)
	}
}

// checkJob validates the job of one period. It gives each fault its key, and leaves out
// those that may only follow from a setting that could not be read.
func (f *File) checkJob() {
	d, job := f.document, f.For(f.Calendar.LastWhole(time.Now()))
	eachTemplate(job, func(key string, text *string, s syntax) {
		var err error
		if strings.HasSuffix(key, "where") {
			_, err = expr.ParseFilter(*text)
		} else if s == sqlText && *text != "" {
			_, err = expr.Parse(*text)
		}
		if err != nil {
			d.failf(key, "%w", err)
		}
	})
	if job.Name == "" && !d.failed("name") {
		d.failf("name", "the job needs a name, under which its runs are recorded")
	}
	check := func(key string, err error) {
		if !d.failed(key) {
			for _, err := range flatten(err) {
				d.failf(key, "%w", err)
			}
		}
	}
	for i, t := range job.Targets {
		key := fmt.Sprintf("targets[%d]", i)
		switch {
		case t.Reload:
			d.failf(key+".reload", "each retry would load the files again; use run --reload")
		case t.Table == "" && t.Output == "":
			check(key, errors.New("a target needs a table or an output"))
		}
		check(key, t.validate())
	}
	check("source", job.Source.validate())
	check("s3", job.S3.validate())
	if len(job.Doris.HTTP)+len(job.Doris.MySQL) > 0 {
		check("doris", job.Doris.validate())
	}
	if len(d.faults) == 0 {
		for _, err := range flatten(job.Validate()) {
			d.failf("", "%w", err)
		}
	}
}

// flatten takes joined errors apart.
func flatten(err error) (all []error) {
	switch joined := err.(type) { //nolint:errorlint // only the outermost layer is meant
	case nil:
	case invalidError:
		return flatten(joined.error)
	case interface{ Unwrap() []error }:
		for _, err := range joined.Unwrap() {
			all = append(all, flatten(err)...)
		}
	default:
		all = append(all, err)
	}
	return all
}

// For returns the job of one period.
func (f *File) For(period Period) *Job {
	return f.fill(func(t template) []string { return t.fill(period) })
}

// Pattern returns the job with its placeholders left in, to tell an edit from another period.
func (f *File) Pattern() *Job {
	return f.fill(func(t template) []string { return []string{t.pattern()} })
}

func (f *File) fill(texts func(template) []string) *Job {
	job := f.Job
	job.Source.Paths, job.Targets = nil, slices.Clone(f.Targets)
	for i := range f.Source.Paths {
		job.Source.Paths = append(job.Source.Paths, texts(f.templates[pathKey(i)])...)
	}
	eachTemplate(&job, func(key string, text *string, _ syntax) { *text = texts(f.templates[key])[0] })
	return &job
}
