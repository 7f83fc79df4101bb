package configs

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/doris-etl/doris-etl/internal/expr"
)

// ErrInvalid is wrapped by every error that lies in the job, not in its data or
// its surroundings.
var ErrInvalid = errors.New("invalid job")

// Limits on a job's settings.
const (
	minMemory  Size = 16 << 20
	maxWorkers      = 1024
)

type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{ErrInvalid, e.error} }

// Invalid marks err, if it is not nil, as a fault in the job.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return invalidError{err}
}

func invalidf(format string, args ...any) error { return Invalid(fmt.Errorf(format, args...)) }

// Validate reports all that can be seen to be wrong without opening the input.
func (j *Job) Validate() error {
	var faults []error
	check := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	faults = append(faults, j.Source.validate(), j.S3.validate())
	check(len(j.Targets) > 0, "the job has no target")
	check(j.Memory == 0 || j.Memory >= minMemory, "memory is %v, but must be at least %v", j.Memory, minMemory)
	check(0 <= j.Workers && j.Workers <= maxWorkers, "workers is %d, but must be from 1 to %d", j.Workers, maxWorkers)
	_, err := j.Zone()
	faults = append(faults, err)
	_, err = expr.ParseFilter(j.Where)
	faults = append(faults, err)
	outputs, loads := map[string]bool{}, map[[2]string]bool{}
	for _, t := range j.Targets {
		faults = append(faults, t.validate())
		check(t.Output == "" || !outputs[filepath.Clean(t.Output)], "two targets write %s", t.Output)
		check(t.Table == "" || !loads[[2]string{t.Table, t.Name}], "two targets load %s, so each needs a name of its own", t.Table)
		check(t.Overwrite == "" && !t.CreateTable || len(j.Doris.MySQL) > 0, "to overwrite or create %s, give a frontend's MySQL address too, such as --mysql fe:9030", t.Table)
		outputs[filepath.Clean(t.Output)], loads[[2]string{t.Table, t.Name}] = true, true
	}
	if slices.ContainsFunc(j.Targets, func(t Target) bool { return t.Table != "" }) {
		faults = append(faults, j.Doris.validate())
	}
	return Invalid(errors.Join(faults...))
}
