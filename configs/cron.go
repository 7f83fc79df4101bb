package configs

import (
	"errors"
	"fmt"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// Cron is the times that a cron expression names in a zone.
type Cron struct{ spec *cron.SpecSchedule }

// ParseCron reads five fields or a word such as @daily, as cron does: if both the day
// of the month and the weekday are given, either is enough.
func ParseCron(text string, zone *time.Location) (Cron, error) {
	const asCron = cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom | cron.StepWildcard | cron.LenientSteps
	parsed, err := cron.MustNewParser(asCron).Parse(strings.TrimSpace(text))
	spec, isSpec := parsed.(*cron.SpecSchedule)
	switch {
	case strings.Contains(text, "TZ="):
		err = errors.New("the zone goes in the key timezone")
	case err != nil:
	case !isSpec:
		err = errors.New("it names no times of day")
	default:
		if spec.Location = zone; !spec.Next(time.Now()).IsZero() {
			return Cron{spec}, nil
		}
		err = errors.New("that day never comes")
	}
	return Cron{}, fmt.Errorf("%q is not a schedule such as \"30 2 * * *\" (minute, hour, day, month, weekday): %w", text, err)
}

// Next returns the first time after t.
func (c Cron) Next(t time.Time) time.Time { return c.spec.Next(t.In(c.spec.Location)) }

// Last returns the last time that is not after t.
func (c Cron) Last(t time.Time) time.Time {
	return c.spec.Prev(t.Truncate(time.Second).Add(time.Second).In(c.spec.Location))
}
