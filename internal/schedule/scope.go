package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/configs"
)

// CheckScopes refuses a job in which two periods overwrite some of the same rows, but not
// just the same. Whichever ran last would win there, and that can be the older one.
func CheckScopes(file *configs.File) error {
	const periods = 32 // more than a day has hours, or a month days
	if !slices.ContainsFunc(file.Targets, func(t configs.Target) bool { return strings.ContainsAny(t.Overwrite, ".,") }) {
		return nil
	}
	first, scopes := file.Calendar.LastWhole(time.Now()), make([][]string, len(file.Targets))
	for period := range first.Through(first.Add(periods)) {
		for i, t := range file.For(period).Targets {
			for _, earlier := range scopes[i] {
				if earlier != t.Overwrite && overlap(earlier, t.Overwrite) {
					return configs.Invalid(fmt.Errorf("job %s: targets[%d].overwrite: one period replaces %s and another %s, so running the older one again "+
						`would put old rows in the place of new; give each period a scope of its own, such as "{date}"`, file.Name, i, earlier, t.Overwrite))
				}
			}
			scopes[i] = append(scopes[i], t.Overwrite)
		}
	}
	return nil
}

// overlap reports whether two scopes share an hour, or the name of a partition.
func overlap(a, b string) bool {
	firstA, lastA, isTimeA := hoursOf(a)
	firstB, lastB, isTimeB := hoursOf(b)
	if isTimeA && isTimeB {
		return !lastA.Before(firstB) && !lastB.Before(firstA)
	}
	names := func(scope string) []string { return strings.Fields(strings.ReplaceAll(scope, ",", " ")) }
	return slices.ContainsFunc(names(a), func(name string) bool { return slices.Contains(names(b), name) })
}

func hoursOf(scope string) (first, last configs.Period, isTime bool) {
	hours, ends := configs.Calendar{Unit: configs.Hour, Zone: time.UTC}, strings.Split(scope, "..")
	first, _, badFirst := hours.Parse(ends[0])
	_, last, badLast := hours.Parse(ends[len(ends)-1])
	return first, last, badFirst == nil && badLast == nil
}

// recurs reports whether a later period replaces a place too: the next one or, if the place's
// name leaves out a part of the date, that of a later day, month or year.
func recurs(file *configs.File, period configs.Period, place string) bool {
	later, inside := []configs.Period{period.Add(1)}, period.End().Add(-1).In(period.Zone)
	// The next day may lack the hour, the next month the day, and the next year February 29.
	for _, by := range [][3]int{{0, 0, 1}, {0, 0, 2}, {0, 1, 0}, {0, 2, 0}, {4, 0, 0}} {
		later = append(later, period.LastWhole(inside.AddDate(by[0], by[1], by[2])).Add(1))
	}
	return slices.ContainsFunc(later, func(p configs.Period) bool {
		return slices.ContainsFunc(file.For(p).Targets, func(t configs.Target) bool { return destination(t) == place })
	})
}
