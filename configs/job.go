// Package configs describes a job: what to read, what to compute, and where the
// result goes. Nothing that runs a job knows how its description was filled.
package configs

import (
	"time"
	_ "time/tzdata" // a job's zone must not depend on what the host has installed

	"github.com/doris-etl/doris-etl/internal/memory"
)

// Job is one scan of some files, which feeds one or more targets.
type Job struct {
	// Name tells jobs apart that load the same table. It may be empty.
	Name    string   `mapstructure:"name"`
	Source  Source   `mapstructure:"source"`
	Targets []Target `mapstructure:"targets"`
	Doris   Doris    `mapstructure:"doris"`
	S3      S3       `mapstructure:"s3"`

	// Where is a condition in the column language. Only the rows in which it is
	// true reach the targets.
	Where string `mapstructure:"where"`
	// Timezone is the IANA name of the zone in which instants become dates and
	// times. The default is UTC.
	Timezone string `mapstructure:"timezone"`
	// SkipBadIDs counts an id that to_bitmap cannot hold and takes it as NULL, in
	// place of failing.
	SkipBadIDs bool `mapstructure:"skip_bad_ids"`

	// Memory is the budget for large buffers. The default is half of what the
	// container or the machine has.
	Memory Size `mapstructure:"memory"`
	// Workers is the number of cores to use. The default is all that the container has.
	Workers int `mapstructure:"workers"`
	// TempDir is where data goes that does not fit in memory. The default is the
	// system's temporary folder.
	TempDir string `mapstructure:"temp_dir"`
	// StateDir holds what lasts between runs.
	StateDir string `mapstructure:"state_dir"`
}

// Zone returns the job's time zone.
func (j *Job) Zone() (*time.Location, error) {
	zone, err := time.LoadLocation(j.Timezone)
	if err != nil || zone == time.Local {
		return nil, invalidf("%q is not a time zone; use a name such as Asia/Shanghai or UTC", j.Timezone)
	}
	return zone, nil
}

// Budget returns the job's memory, or else the default.
func (j *Job) Budget() Size {
	if j.Memory == 0 {
		return Size(memory.DefaultLimit())
	}
	return j.Memory
}
