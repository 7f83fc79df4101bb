package ledger

import (
	"regexp"
	"strings"
)

// inOtherPeriods reports whether two runs have definitions that hold their periods,
// and these differ.
func inOtherPeriods(a, b *Run) bool {
	return a.Pattern != nil && b.Pattern != nil && a.Period != b.Period
}

// apart reports whether two runs take different rows from a file, because of their
// periods. The name of a day starts those of its hours, and a definition that holds only
// the month is the same for all of its days.
func apart(a, b *Run) bool {
	return inOtherPeriods(a, b) && !overlap(a.Period, b.Period) && !a.mayReplace(b) && !b.mayReplace(a) &&
		!a.Definition.Same(b.Definition)
}

var notDigit = regexp.MustCompile(`\D`)

// mayReplace reports whether the run is an overwrite that may reach into another's
// period: its scope has that date, or their clocks differ.
func (r *Run) mayReplace(other *Run) bool {
	if r.Overwrite == "" || r.Whole {
		return false
	}
	if r.Definition.Timezone != other.Definition.Timezone {
		return true
	}
	digits := func(text string) string { return notDigit.ReplaceAllString(text, "") }
	ends := strings.Split(r.Overwrite, "..")
	first, last, period := digits(ends[0]), digits(ends[len(ends)-1]), digits(other.Period)
	return len(first) >= len("20060102") && (first < period && period < last || overlap(first, period) || overlap(last, period))
}
