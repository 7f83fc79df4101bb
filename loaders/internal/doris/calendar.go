package doris

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/connector"
)

// maxScope is the most partitions that Doris lets an automatic table have by default.
const maxScope = 2000

// span is whole days or whole hours.
type span struct {
	from, to time.Time // to is outside
	hourly   bool
	written  string // the layout in which the user wrote a day
}

var (
	dayLayouts  = []string{time.DateOnly, "20060102"}
	hourLayouts = []string{"2006-01-02T15", "2006-01-02 15", "2006010215"}
)

// parseSpan reads a date or an hour, or FROM..TO with both ends inside.
func parseSpan(text string) (s span, isTime bool, err error) {
	first, last, isRange := strings.Cut(text, "..")
	if !isRange {
		last = first
	}
	for i, layout := range slices.Concat(dayLayouts, hourLayouts) {
		from, badFrom := time.Parse(layout, strings.TrimSpace(first))
		to, badTo := time.Parse(layout, strings.TrimSpace(last))
		if badFrom != nil || badTo != nil {
			continue
		}
		s = span{from: from, hourly: i >= len(dayLayouts), written: layout}
		if s.to = step(to, s.unit()); to.Before(from) {
			return s, true, errors.New("it ends before it starts")
		}
		return s, true, nil
	}
	if isRange {
		err = errors.New("a range is two dates, as in 2026-03-01..2026-03-07")
	}
	return s, false, err
}

func (s span) unit() string {
	if s.hourly {
		return "hour"
	}
	return "day"
}

// keyLayout is how a column holds a time.
func keyLayout(t connector.Type, s span) string {
	switch kind := kindOf(t); {
	case t.Name == "DATE":
		return time.DateOnly
	case kind == timeKey:
		return time.DateTime
	case kind == textKey:
		return s.written
	case s.hourly:
		return hourLayouts[2]
	}
	return dayLayouts[1]
}

// calendar finds the partitions of a span of time.
type calendar struct {
	span
	layout    connector.Partitioning
	keyLayout string
}

func (c calendar) key(t time.Time) string { return t.Format(c.keyLayout) }

// piece is a part of a partition. A list's has one for each member.
type piece struct{ from, to time.Time }

func (c calendar) pieces(p connector.Partition) (pieces []piece, err error) {
	at := func(key connector.Key) time.Time {
		t, fault := time.Parse(c.keyLayout, key[0])
		switch {
		case key[0] == connector.MaxValue:
			return time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)
		case fault != nil && key[0] != connector.Null && !strings.HasPrefix(key[0], "-"):
			err = fmt.Errorf("the key %q of partition %s is no date in the form %s, so name the partitions", key[0], p.Name, c.key(c.from))
		}
		return t // NULL and the least number come before all dates
	}
	if p.Upper != nil {
		pieces = append(pieces, piece{at(p.Lower), at(p.Upper)})
	}
	for _, member := range p.Members {
		unit := c.unit()
		if c.keyLayout == time.DateOnly {
			unit = "day"
		}
		pieces = append(pieces, piece{at(member), step(at(member), unit)})
	}
	return pieces, err
}

// partitions returns those that cover the span and nothing else, and designs the missing ones.
func (c calendar) partitions(existing []connector.Partition) (chosen []connector.Partition, err error) {
	if c.hourly && c.keyLayout == time.DateOnly {
		return nil, errors.New("the table is partitioned by a DATE, which is wider than an hour")
	}
	var covered []piece
	hasDefault := false
	for _, p := range existing {
		pieces, err := c.pieces(p)
		if err != nil {
			return nil, err
		}
		hasDefault = hasDefault || len(pieces) == 0
		if !slices.ContainsFunc(pieces, func(p piece) bool { return p.from.Before(c.to) && c.from.Before(p.to) }) {
			continue
		}
		if slices.ContainsFunc(pieces, func(p piece) bool { return p.from.Before(c.from) || c.to.Before(p.to) }) {
			return nil, fmt.Errorf("partition %s is wider than that, and would lose its other rows; to replace all of it, use --overwrite %[1]s", p.Name)
		}
		chosen, covered = append(chosen, p), append(covered, pieces...)
	}
	slices.SortFunc(covered, func(a, b piece) int { return a.from.Compare(b.from) })
	at := c.from
	for _, next := range append(covered, piece{c.to, c.to}) {
		for at.Before(next.from) {
			if hasDefault {
				return nil, fmt.Errorf("the rows of %s are in the default partition, among others", c.key(at))
			}
			var p connector.Partition
			if p, at, err = c.design(at, next.from); err != nil {
				return nil, err
			}
			for slices.ContainsFunc(existing, func(other connector.Partition) bool { return strings.EqualFold(other.Name, p.Name) }) {
				p.Name += "_"
			}
			if chosen = append(chosen, p); len(chosen) > maxScope {
				return nil, fmt.Errorf("that is more than %d partitions", maxScope)
			}
		}
		at = next.to
	}
	return chosen, nil
}

// design returns the missing partition that starts at from, and its end, which is not after limit.
func (c calendar) design(from, limit time.Time) (p connector.Partition, to time.Time, err error) {
	switch unit := c.layout.Unit; {
	case c.layout.Dynamic:
		return p, to, fmt.Errorf("there is no partition for %s, and Doris lets nobody add one to a table with dynamic partitions; widen dynamic_partition.start or .end", c.key(from))
	case unit != "":
		// As Doris would make and name it.
		if p.Name, to = from.Format("p20060102150405"), step(from, unit); !startsUnit(from, unit) || to.After(limit) {
			return p, to, fmt.Errorf("the table has a partition for each %s, which is wider than that", unit)
		}
	case c.hourly:
		p.Name, to = from.Format("p2006010215"), step(from, "hour")
	default:
		p.Name, to = from.Format("p20060102"), step(from.Truncate(24*time.Hour), "day")
	}
	if to.After(limit) {
		to = limit
	}
	if c.layout.List {
		p.Members = []connector.Key{{c.key(from)}}
	} else {
		p.Lower, p.Upper = connector.Key{c.key(from)}, connector.Key{c.key(to)}
	}
	return p, to, nil
}

// The units of automatic partitions. Go's zero time, from which Truncate counts, is a Monday.
var (
	unitMonths    = map[string]int{"year": 12, "quarter": 3, "month": 1}
	unitDurations = map[string]time.Duration{"week": 7 * 24 * time.Hour, "day": 24 * time.Hour, "hour": time.Hour, "minute": time.Minute, "second": time.Second}
)

func step(t time.Time, unit string) time.Time {
	return t.AddDate(0, unitMonths[unit], 0).Add(unitDurations[unit])
}

func startsUnit(t time.Time, unit string) bool {
	if months := unitMonths[unit]; months > 0 {
		return startsUnit(t, "day") && t.Day() == 1 && int(t.Month()-1)%months == 0
	}
	return t.Truncate(unitDurations[unit]).Equal(t)
}
