package source

import (
	"math"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
)

// adapter gives a file's column the type that the dataset has for it.
type adapter struct {
	to    column.Type
	clock clock

	out   column.Vector
	inner *adapter // for a list's elements or a dictionary
	dict  *column.Vector
	words []int64
	spans []column.Span
}

func (a *adapter) adapt(v *column.Vector) *column.Vector {
	if v.Type == a.to {
		return v
	}
	if a.inner == nil && (v.Dict != nil || v.Elements != nil) {
		a.inner = &adapter{to: a.to, clock: a.clock}
	}
	adaptedDict := a.out.Dict
	a.out = *v
	a.out.Type = a.to
	switch {
	case v.Elements != nil:
		a.out.Elements = a.inner.adapt(v.Elements)
	case v.Dict != nil:
		if a.out.Dict = adaptedDict; a.dict != v.Dict || adaptedDict == nil {
			a.dict, a.out.Dict = v.Dict, new(*a.inner.adapt(v.Dict))
		}
	case v.Type.Kind == column.Null && a.to.IsBytes():
		a.spans = column.Resize(a.spans, v.Len())
		clear(a.spans)
		a.out.Words, a.out.Spans = nil, a.spans
	case v.Type.Kind == column.Instant && a.clock.zone != time.UTC:
		a.words = column.Resize(a.words, v.Len())
		for i, instant := range v.Words {
			if a.words[i] = 0; !v.IsNull(i) {
				a.words[i] = a.clock.at(instant)
			}
		}
		a.out.Words = a.words
	}
	return &a.out
}

// clock tells the time in a zone. It remembers the stretch over which the last
// offset holds, since rows are mostly close in time.
type clock struct {
	zone             *time.Location
	from, to, offset int64 // in microseconds
}

func (c *clock) at(instant int64) int64 {
	if instant < c.from || instant >= c.to {
		t := time.UnixMicro(instant).In(c.zone)
		_, offset := t.Zone()
		c.from, c.to, c.offset = math.MinInt64, math.MaxInt64, int64(offset)*column.MicrosPerSecond
		start, end := t.ZoneBounds()
		if !start.IsZero() {
			c.from = start.UnixMicro()
		}
		if !end.IsZero() {
			c.to = end.UnixMicro()
		}
	}
	return instant + c.offset
}
