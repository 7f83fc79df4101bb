package configs

import (
	"errors"
	"slices"

	"github.com/spf13/pflag"
)

// Source is a job's input.
type Source struct {
	// Paths are Parquet or ORC files, folders of them, or patterns.
	Paths []string `mapstructure:"paths"`
}

func addSourceFlags(flags *pflag.FlagSet) { AddS3Flags(flags) }

func (s *Source) validate() error {
	switch {
	case len(s.Paths) == 0:
		return errors.New("the job has no input")
	case slices.Contains(s.Paths, ""):
		return errors.New("an input path is empty")
	}
	return nil
}
