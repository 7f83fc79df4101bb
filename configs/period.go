package configs

import (
	"fmt"
	"iter"
	"strings"
	"time"
)

// Unit is the length of a job's periods.
type Unit string

// The units. A job without placeholders has one period, which has no name and never ends.
const (
	NoUnit Unit = ""
	Day    Unit = "day"
	Hour   Unit = "hour"
)

const hourLayout = "2006-01-02T15"

func (u Unit) length() time.Duration {
	switch u {
	case Day:
		return 24 * time.Hour
	case Hour:
		return time.Hour
	}
	return 0
}

// Calendar divides time into the days or hours that a zone's clocks show.
type Calendar struct {
	Unit Unit
	Zone *time.Location
}

// Period is all the time for which a calendar's clocks show one date, or one date
// and hour, since that is what folders and DATETIME values are named by. So an hour
// that daylight saving repeats is one long period, and one that it skips is none.
type Period struct {
	Calendar
	wall time.Time // its start, as if the zone were UTC
}

// LastWhole returns the latest period that has ended by the given time.
func (c Calendar) LastWhole(now time.Time) Period {
	if c.Unit == NoUnit {
		return Period{Calendar: c}
	}
	p := Period{c, c.wallAt(now).Truncate(c.Unit.length())}
	for p.End().After(now) {
		p = p.Add(-1)
	}
	return p
}

func (c Calendar) wallAt(t time.Time) time.Time {
	_, offset := t.In(c.Zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// Parse returns the periods in a date or an hour, such as 2026-03-01 or 2026-03-01T07.
func (c Calendar) Parse(text string) (first, last Period, err error) {
	if c.Unit == NoUnit {
		return first, last, invalidf("the job has no {date} or {hour}, so it cannot run for %q", text)
	}
	wall, unit := parseWall(strings.TrimSpace(text))
	switch {
	case unit == NoUnit:
		return first, last, invalidf("%q is not a date such as 2026-03-01 or an hour such as 2026-03-01T07", text)
	case unit == Hour && c.Unit == Day:
		return first, last, invalidf("%q is an hour, but the job has no {hour}; give a date", text)
	}
	first = Period{c, wall.Add(-c.Unit.length())}.Add(1)
	last = Period{c, wall.Add(unit.length())}.Add(-1)
	if last.Before(first) {
		err = invalidf("the clocks of %s skip %s", c.Zone, text)
	}
	return first, last, err
}

func parseWall(text string) (time.Time, Unit) {
	for _, layout := range []string{time.DateOnly, "20060102", "2006/01/02", hourLayout, "2006-01-02 15", "2006010215"} {
		if wall, err := time.Parse(layout, text); err == nil && strings.HasSuffix(layout, "15") {
			return wall, Hour
		} else if err == nil {
			return wall, Day
		}
	}
	return time.Time{}, NoUnit
}

// String returns the period's name, which sorts as time does.
func (p Period) String() string {
	switch p.Unit {
	case Day:
		return p.wall.Format(time.DateOnly)
	case Hour:
		return p.wall.Format(hourLayout)
	}
	return ""
}

// Compare orders the periods of one calendar.
func (p Period) Compare(other Period) int { return p.wall.Compare(other.wall) }

// Before reports whether p is earlier than other.
func (p Period) Before(other Period) bool { return p.Compare(other) < 0 }

// Add returns the period that comes n later.
func (p Period) Add(n int) Period {
	step := p.Unit.length()
	if n < 0 {
		n, step = -n, -step
	}
	for n > 0 && step != 0 {
		if p.wall = p.wall.Add(step); p.End().After(p.reaches(p.wall)) {
			n--
		}
	}
	return p
}

// Through yields the periods from p to last.
func (p Period) Through(last Period) iter.Seq[Period] {
	return func(yield func(Period) bool) {
		for at := p; !last.Before(at) && yield(at) && at.Unit != NoUnit; {
			at = at.Add(1)
		}
	}
}

// End returns the instant from which the clocks never show the period again.
func (p Period) End() time.Time { return p.reaches(p.wall.Add(p.Unit.length())) }

// reaches returns the instant from which the clocks never again show an earlier time than wall.
func (c Calendar) reaches(wall time.Time) (at time.Time) {
	const beyondAnyOffset = 26 * time.Hour
	before, after := wall.Add(-beyondAnyOffset).In(c.Zone), wall.Add(beyondAnyOffset).In(c.Zone)
	_, early := before.Zone()
	_, late := after.Zone()
	change, _ := after.ZoneBounds()
	for _, t := range [...]time.Time{wall.Add(time.Duration(-early) * time.Second), wall.Add(time.Duration(-late) * time.Second), change} {
		if t.After(at) && c.wallAt(t.Add(-1)).Before(wall) {
			at = t
		}
	}
	return at
}

// format fills in those codes of Doris's date_format that name a period.
func format(wall time.Time, codes string) string {
	two := func(n int) string { return fmt.Sprintf("%02d", n) }
	return strings.NewReplacer(
		"%Y", wall.Format("2006"), "%y", wall.Format("06"),
		"%m", two(int(wall.Month())), "%c", fmt.Sprint(int(wall.Month())),
		"%d", two(wall.Day()), "%e", fmt.Sprint(wall.Day()),
		"%H", two(wall.Hour()), "%k", fmt.Sprint(wall.Hour()),
	).Replace(codes)
}
