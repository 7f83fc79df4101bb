package configs

import (
	"errors"
	"fmt"
	"os"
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
	flags.String("where", "", "the `condition` that a row must meet to be used")
	flags.String("timezone", "UTC", "the `zone` in which instants become dates and times")
	flags.Bool("skip-bad-ids", false, "count an id that to_bitmap cannot hold and take it as NULL, in place of failing")
	flags.String("memory", "", "the `size` of the memory budget, such as 512MiB (default: half of the container's or machine's)")
	flags.Int("workers", 0, "the `number` of cores to use (default: all)")
	flags.String("temp-dir", "", "the `folder` for what does not fit in memory (default: the system's)")
	fills(flags, "", "where", "timezone", "skip-bad-ids", "memory", "workers", "temp-dir")
	addSourceFlags(flags)
}

// AddNameFlag defines the flag that names a job.
func AddNameFlag(flags *pflag.FlagSet) {
	flags.String("name", "", "the `name` that tells this load from others into the same table")
	fills(flags, "", "name")
}

const keyAnnotation = "doris-etl key"

// fills marks flags as the settings of the same names in a section of the job. A
// flag may start with its section: --s3-region is s3.region.
func fills(flags *pflag.FlagSet, section string, names ...string) {
	annotate(flags, keyAnnotation, section, names...)
}

func annotate(flags *pflag.FlagSet, annotation, section string, names ...string) {
	for _, name := range names {
		key := strings.TrimPrefix(name, strings.ReplaceAll(section, ".", "-"))
		flags.Lookup(name).Annotations = map[string][]string{annotation: {section + strings.ReplaceAll(key, "-", "_")}}
	}
}

// FromFlags returns a job, still without input and targets, whose settings come
// from the flags that were given, or else from DORIS_ETL_* variables.
func FromFlags(flags *pflag.FlagSet) (*Job, error) {
	settings, err := bind(flags)
	if err != nil {
		return nil, err
	}
	job := new(Job)
	if err := decode(settings, job); err != nil {
		return nil, err
	}
	return job, nil
}

// bind returns settings in which flags and their variables override any file.
// DORIS_PASSWORD does not: it may be for another cluster than a file's own password.
func bind(flags *pflag.FlagSet, otherAnnotations ...string) (settings *viper.Viper, err error) {
	settings = viper.New()
	settings.SetDefault("doris.password", os.Getenv("DORIS_PASSWORD"))
	flags.VisitAll(func(flag *pflag.Flag) {
		keys := flag.Annotations[keyAnnotation]
		for _, annotation := range otherAnnotations {
			keys = append(keys, flag.Annotations[annotation]...)
		}
		for _, key := range keys {
			variable := envPrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
			err = errors.Join(err, settings.BindPFlag(key, flag), settings.BindEnv(key, variable))
		}
	})
	return settings, err
}

func decode(settings *viper.Viper, into any) error {
	hooks := mapstructure.ComposeDecodeHookFunc(mapstructure.TextUnmarshallerHookFunc(), mapstructure.StringToSliceHookFunc(","))
	err := settings.UnmarshalExact(into, viper.DecodeHook(hooks))
	if fault, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
		err = fmt.Errorf("%s: %w", fault.Name(), fault.Unwrap())
	}
	return Invalid(err)
}
