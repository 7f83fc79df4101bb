package configs

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func zone(t *testing.T, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

// The expected periods and their ends come from reading a clock every quarter of an hour.
func TestPeriodsAreWhatTheClockShows(t *testing.T) {
	for name, change := range map[string][]string{
		"America/New_York":    {"2026-03-08", "2026-11-01"},
		"America/Havana":      {"2026-03-08", "2026-11-01"}, // at midnight
		"America/Santiago":    {"2026-04-05", "2026-09-06"}, // back into the day before
		"Australia/Lord_Howe": {"2026-04-05", "2026-10-04"}, // by half an hour
		"Pacific/Chatham":     {"2026-04-05", "2026-09-27"}, // at a quarter to
		"Antarctica/Troll":    {"2026-03-29", "2026-10-25"}, // by two hours
		"Pacific/Apia":        {"2011-12-30"},               // by a day
		"Asia/Kathmandu":      {"2026-01-01"},
	} {
		for unit, layout := range map[Unit]string{Day: time.DateOnly, Hour: "2006-01-02T15"} {
			for _, date := range change {
				const tick = 15 * time.Minute
				c, ends := Calendar{unit, zone(t, name)}, map[string]time.Time{}
				middle, _ := time.Parse(time.DateOnly, date)
				var shown []string
				for at := middle.AddDate(0, 0, -3); at.Before(middle.AddDate(0, 0, 4)); at = at.Add(tick) {
					label := at.In(c.Zone).Format(layout)
					shown, ends[label] = append(shown, label), at.Add(tick)
				}
				slices.Sort(shown)
				shown = slices.Compact(shown)
				period, _, err := c.Parse(shown[0])
				for _, label := range shown[:len(shown)-1] {
					end := ends[label]
					if err != nil || period.String() != label || !period.End().Equal(end) || c.LastWhole(end) != period || c.LastWhole(end.Add(-1)) != period.Add(-1) {
						t.Fatalf("%s: got %v, which ends at %v (%v); want %s and %v", name, period, period.End(), err, label, end)
					}
					period = period.Add(1)
				}
			}
		}
	}
}

func TestParsingPeriods(t *testing.T) {
	york := zone(t, "America/New_York")
	for _, c := range []struct {
		unit       Unit
		text, want string
	}{
		{Day, "20260301", "2026-03-01 2026-03-01 1"},
		{Hour, "2026-03-01 07", "2026-03-01T07 2026-03-01T07 1"},
		{Hour, "2026-03-08", "2026-03-08T00 2026-03-08T23 23"},
		{Hour, "2026-11-01", "2026-11-01T00 2026-11-01T23 24"},
		{Hour, "2026-03-08T02", "the clocks of America/New_York skip"},
		{Day, "2026-03-01T07", "the job has no {hour}"},
		{Day, "01/03/2026", "is not a date"},
		{Day, "2026-02-30", "is not a date"},
		{NoUnit, "2026-03-01", "the job has no {date}"},
	} {
		first, last, err := Calendar{c.unit, york}.Parse(c.text)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(first, last, len(slices.Collect(first.Through(last))))
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestCron(t *testing.T) {
	york := zone(t, "America/New_York")
	for text, want := range map[string]string{
		"0 0 10 * FRI": "03-10 00:00, 03-13 00:00, 03-20 00:00", // either day
		"0 0 */2 * 1":  "03-09 00:00, 03-23 00:00, 04-13 00:00", // both, as one starts with a star
		"30 2 * * *":   "03-07 02:30, 03-08 03:30, 03-09 02:30", // 02:30 is skipped on the 8th
		"@monthly":     "04-01 00:00, 05-01 00:00, 06-01 00:00",
	} {
		cron, err := ParseCron(text, york)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for at := time.Date(2026, 3, 7, 0, 0, 0, 0, york); len(got) < 3; {
			next := cron.Next(at)
			if !cron.Last(next).Equal(next) || cron.Last(next.Add(-1)).After(at) {
				t.Errorf("%s: around %v the last times are %v and %v", text, next, cron.Last(next.Add(-1)), cron.Last(next))
			}
			at, got = next, append(got, next.Format("01-02 15:04"))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
	for _, text := range []string{"", "0 0 30 2 *", "@every 1h", "0 30 2 * * *", "TZ=UTC 0 0 * * *", "61 * * * *"} {
		if _, err := ParseCron(text, york); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}
