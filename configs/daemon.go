package configs

import (
	"log/slog"

	"github.com/spf13/pflag"
)

// Daemon is the scheduler's own settings.
type Daemon struct {
	// Job has the memory that all jobs share.
	Job       `mapstructure:",squash"`
	Parallel  int        `mapstructure:"parallel"`
	Listen    string     `mapstructure:"listen"`
	Webhook   Secret     `mapstructure:"webhook"`
	LogFormat string     `mapstructure:"log_format"`
	LogLevel  slog.Level `mapstructure:"log_level"`
}

// daemonAnnotation marks the flags that are no setting of a job.
const daemonAnnotation = "doris-etl daemon key"

// AddDaemonFlags defines the scheduler's own flags.
func AddDaemonFlags(flags *pflag.FlagSet) {
	flags.Int("parallel", 4, "the most `jobs` that run at once, if each can have 128MiB of the memory")
	flags.String("listen", "", "the `port` of loopback, or HOST:PORT, at which to serve /healthz and /metrics")
	flags.String("webhook", "", "the `URL` to post failures to; if it holds a token, use DORIS_ETL_WEBHOOK")
	flags.String("log-format", "text", "the `format` of the log: text or json")
	flags.String("log-level", "info", "the least `level` to log: debug, info, warn or error")
	annotate(flags, daemonAnnotation, "", "parallel", "listen", "webhook", "log-format", "log-level")
}

// DaemonFromFlags is [FromFlags] for the scheduler.
func DaemonFromFlags(flags *pflag.FlagSet) (*Daemon, error) {
	d := new(Daemon)
	settings, err := bind(flags, daemonAnnotation)
	if err != nil {
		return nil, err
	}
	if level := settings.GetString("log_level"); d.LogLevel.UnmarshalText([]byte(level)) != nil {
		return nil, invalidf("the log level is %q, but must be debug, info, warn or error", level)
	}
	switch err := decode(settings, d); {
	case err != nil:
		return nil, err
	case d.Parallel < 1:
		return nil, invalidf("parallel is %d, but must be at least 1", d.Parallel)
	case d.LogFormat != "text" && d.LogFormat != "json":
		return nil, invalidf("the log format is %q, but must be text or json", d.LogFormat)
	}
	return d, nil
}
