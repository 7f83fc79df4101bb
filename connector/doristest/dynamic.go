package doristest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A timeUnit is the width of a partition, as date_trunc names it.
type timeUnit string

func (u timeUnit) valid() bool {
	return slices.Contains([]timeUnit{"year", "quarter", "month", "week", "day", "hour", "minute", "second"}, u)
}

// size returns the unit in months or, if it is shorter, as a duration.
func (u timeUnit) size() (months int, d time.Duration) {
	switch u {
	case "year":
		return 12, 0
	case "quarter":
		return 3, 0
	case "month":
		return 1, 0
	case "week":
		return 0, 7 * 24 * time.Hour
	case "day":
		return 0, 24 * time.Hour
	case "hour":
		return 0, time.Hour
	case "minute":
		return 0, time.Minute
	}
	return 0, time.Second
}

func (u timeUnit) truncate(at time.Time) time.Time {
	months, d := u.size()
	if months == 0 {
		return at.Truncate(d) // Go's zero time is a Monday, as the start of Doris's week is
	}
	return time.Date(at.Year(), at.Month()-(at.Month()-1)%time.Month(months), 1, 0, 0, 0, 0, time.UTC)
}

func (u timeUnit) add(at time.Time, n int) time.Time {
	months, d := u.size()
	return time.Unix(at.AddDate(0, n*months, 0).Unix()+int64(n)*int64(d/time.Second), 0).UTC()
}

const (
	dynamicPrefix        = "dynamic_partition."
	dynamicProperties    = "enable time_unit time_zone prefix start end create_history_partition history_partition_num buckets replication_num replication_allocation"
	maxDynamicPartitions = 500
)

// A dynamicRule keeps partitions for a window of periods around the present.
type dynamicRule struct {
	unit   timeUnit
	prefix string
	zone   *time.Location
	// These count periods from the present one: the oldest that is kept, and
	// the first and last that are made.
	start, first, end int
	rolled            time.Time // the period for which that was last done
}

// parseDynamic returns nil if the properties do not enable dynamic partitions.
func parseDynamic(s *schema, properties map[string]string) (rule *dynamicRule, err error) {
	given := map[string]string{}
	for key, text := range properties {
		if name, ok := strings.CutPrefix(key, dynamicPrefix); ok {
			given[name] = text
		}
	}
	if len(given) == 0 || strings.EqualFold(given["enable"], "false") {
		return nil, nil
	}
	if p := s.partitioning; p.list || len(p.columns) != 1 {
		return nil, dorisErrorf("Dynamic partition only support single-column range partition")
	}
	for _, name := range []string{"time_unit", "prefix", "end"} {
		if given[name] == "" {
			return nil, dorisErrorf("Must assign %s%s properties", dynamicPrefix, name)
		}
	}
	number := func(name string, fallback int) int {
		n, invalid := strconv.ParseInt(cmp.Or(given[name], strconv.Itoa(fallback)), 10, 32)
		if invalid != nil {
			err = dorisErrorf("Invalid dynamic partition %s %s", name, given[name])
		}
		return int(n)
	}
	rule = &dynamicRule{
		unit: timeUnit(strings.ToLower(given["time_unit"])), prefix: given["prefix"],
		start: number("start", math.MinInt32), end: number("end", 0),
	}
	if history := number("history_partition_num", -1); strings.EqualFold(given["create_history_partition"], "true") {
		if rule.first = rule.start; history > 0 {
			rule.first = max(rule.start, -history)
		}
	}
	var zoneErr error
	rule.zone, zoneErr = time.LoadLocation(given["time_zone"])
	switch typ := s.columns[s.partitioning.columns[0]].typ; {
	case !typ.isTime() || rule.name(time.Time{}) == "" || rule.unit == "hour" && typ.kind == kindDate:
		return nil, unsupported("dynamic partitions of a %s column by %s", typ, rule.unit)
	case int64(rule.end)-int64(rule.first) > maxDynamicPartitions:
		return nil, dorisErrorf("Too many dynamic partitions. Limit: %d", maxDynamicPartitions)
	}
	return rule, errors.Join(err, zoneErr)
}

// name returns the name of a period's partition, or "" if the unit has none.
func (r *dynamicRule) name(start time.Time) string {
	if r.unit == "week" {
		year, week := start.ISOWeek()
		return fmt.Sprintf("%s%d_%02d", r.prefix, year, week)
	}
	if n := map[timeUnit]int{"year": 4, "month": 6, "day": 8, "hour": 10}[r.unit]; n > 0 {
		return r.prefix + start.Format("2006010215")[:n]
	}
	return ""
}

// rollPartitions does what Doris's scheduler would have done by now.
func (c *Cluster) rollPartitions(t *table) {
	r := t.dynamic
	if r == nil {
		return
	}
	_, offset := c.now.In(r.zone).Zone()
	present := r.unit.truncate(c.now.UTC().Add(time.Duration(offset) * time.Second))
	if present.Equal(r.rolled) {
		return
	}
	r.rolled = present
	if r.start != math.MinInt32 && r.start < 0 {
		kept := span{lower: []value{r.unit.add(present, r.start)}}
		t.drop(slices.DeleteFunc(t.ofKind(false), func(p *partition) bool { return p.spans[0].overlaps(kept) })...)
	}
	for i := r.first; i <= r.end; i++ {
		start := r.unit.add(present, i)
		// A period that meets an existing partition is passed over.
		_ = c.add(t, c.newPartition(t, r.name(start), span{lower: []value{start}, upper: []value{r.unit.add(start, 1)}}))
	}
}
