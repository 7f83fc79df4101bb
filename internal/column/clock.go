package column

import (
	"sort"
	"time"
)

const (
	// A stretch of 2^36 microseconds is 19 hours. No zone changes its offset twice in one.
	stretchBits = 36
	// clockStretches covers two years.
	clockStretches = 1024
)

// Clock tells the time in a zone, for one goroutine. It remembers offsets, since
// rows are mostly close in time.
type Clock struct {
	Zone      *time.Location
	stretches *[clockStretches]stretch
}

// stretch holds the offsets, in microseconds, before and after an instant.
type stretch struct{ last, change, before, after int64 }

// Wall returns what the zone's clocks show at an Instant, as a DateTime.
func (c *Clock) Wall(instant int64) int64 {
	if c.stretches == nil {
		c.stretches = new([clockStretches]stretch)
	}
	last := instant | (1<<stretchBits - 1) // never zero, as an unused stretch's is
	s := &c.stretches[instant>>stretchBits&(clockStretches-1)]
	if s.last != last {
		*s = c.stretchUpTo(last)
	}
	if instant < s.change {
		return instant + s.before
	}
	return instant + s.after
}

// stretchUpTo does without [time.Time.ZoneBounds], which can be too wide where a
// zone's list of changes gives way to its yearly rule.
func (c *Clock) stretchUpTo(last int64) stretch {
	first := last - (1<<stretchBits - 1)
	offset := func(t time.Time) int64 {
		_, seconds := t.In(c.Zone).Zone()
		return int64(seconds) * MicrosPerSecond
	}
	s := stretch{last: last, before: offset(time.UnixMicro(first)), after: offset(time.UnixMicro(last))}
	if s.before != s.after {
		start := time.UnixMicro(first).Unix()
		seconds := sort.Search(1<<stretchBits/MicrosPerSecond+2, func(i int) bool { return offset(time.Unix(start+int64(i), 0)) != s.before })
		s.change = (start + int64(seconds)) * MicrosPerSecond
	}
	return s
}
