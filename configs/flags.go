package configs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// envPrefix starts the variable that stands in for a flag: DORIS_ETL_TEMP_DIR
// for --temp-dir.
const envPrefix = "DORIS_ETL_"

// AddFlags defines the flags that every job has.
func AddFlags(flags *pflag.FlagSet) {
	flags.String("where", "", "use only the rows in which this `condition` is true")
	flags.String("timezone", "UTC", "the `zone` in which instants become dates and times")
	flags.Bool("skip-bad-ids", false, "count an id that to_bitmap cannot hold and take it as NULL, in place of failing")
	flags.String("memory", "", "memory budget, a `size` such as 512MiB (default: half of the container's or machine's)")
	flags.Int("workers", 0, "cores to use (default: all)")
	flags.String("temp-dir", "", "the `folder` for what does not fit in memory (default: the system's)")
	fills(flags, "", "where", "timezone", "skip-bad-ids", "memory", "workers", "temp-dir")
	addSourceFlags(flags)
}

const keyAnnotation = "doris-etl key"

// fills marks flags as the settings of the same names in a section of the job. A
// flag may start with its section: --s3-region is s3.region.
func fills(flags *pflag.FlagSet, section string, names ...string) {
	for _, name := range names {
		key := strings.TrimPrefix(name, strings.ReplaceAll(section, ".", "-"))
		flags.Lookup(name).Annotations = map[string][]string{keyAnnotation: {section + strings.ReplaceAll(key, "-", "_")}}
	}
}

// FromFlags returns a job, still without input and targets, whose settings come
// from the flags that were given, or else from DORIS_ETL_* variables.
func FromFlags(flags *pflag.FlagSet) (*Job, error) {
	settings := viper.New()
	err := settings.BindEnv("doris.password", "DORIS_PASSWORD")
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, key := range flag.Annotations[keyAnnotation] {
			variable := envPrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
			err = errors.Join(err, settings.BindPFlag(key, flag), settings.BindEnv(key, variable))
		}
	})
	if err != nil {
		return nil, err
	}
	job := new(Job)
	hooks := mapstructure.ComposeDecodeHookFunc(mapstructure.TextUnmarshallerHookFunc(), mapstructure.StringToSliceHookFunc(","))
	if err := settings.UnmarshalExact(job, viper.DecodeHook(hooks)); err != nil {
		if fault, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
			err = fmt.Errorf("%s: %w", fault.Name(), fault.Unwrap())
		}
		return nil, Invalid(err)
	}
	return job, nil
}
