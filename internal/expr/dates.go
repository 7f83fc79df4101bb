package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// Doris's dates run from 0000-01-01 to 9999-12-31.
const firstDay, lastDay = -719_528, 2_932_896

const (
	microsPerMinute = 60 * column.MicrosPerSecond
	microsPerHour   = 60 * microsPerMinute
)

func floorDiv(x, divisor int64) int64 { return x/divisor + (x%divisor)>>63 }

func civil(day int64) time.Time { return time.Unix(day*column.SecondsPerDay, 0).UTC() }

// time returns an argument as a DATE or a DATETIME.
func (b *binder) time(call *syntax, x term) term {
	switch t := x.typ; {
	case isTime(t):
		return x
	case t.IsText() && x.value != nil:
		return b.cast(x, column.Type{Kind: column.DateTime, Scale: fractionDigits(x.value.Bytes(0))})
	case t.IsText():
		return b.cast(x, microsType)
	case !t.IsInteger() && t.Kind != column.Null:
		b.wrongType(call, x, "a date or a time")
	}
	return b.cast(x, secondsType)
}

func toDate(b *binder, call *syntax, args []term) term {
	return b.cast(b.time(call, args[0]), dateType)
}

// textToTime reads text, or the digits of an integer.
func textToTime(x term, to column.Type, zone *time.Location) term {
	result := applyWith(to, func() kernel {
		clock := &column.Clock{Zone: zone}
		var text []byte
		return rowKernel(func(out *column.Vector, args []*column.Vector, row int) error {
			text = args[0].AppendText(text[:0], row)
			switch day, micros, ok := parseTime(text, int(to.Scale), clock); {
			case !ok:
				return errInvalid
			case to.Kind == column.Date:
				out.AppendWord(day)
			case !inCalendar(micros):
				return errRange
			default:
				out.AppendWord(micros)
			}
			return nil
		}).strict
	}, x)
	if x.typ.IsInteger() {
		result.explain = func(args []*column.Vector, _ error) error {
			return fmt.Errorf("%s, which is not the digits of a date, as 20260301 is; from_unixtime reads seconds since 1970", describe(x, args[0]))
		}
	}
	return result
}

func timeToTime(x term, to column.Type) term {
	var convert wordKernel
	switch {
	case to.Kind == column.Date:
		convert = func(_ *output, dst []int64, args []*column.Vector) {
			if day, ok := sharedStretch(args[0].Words, column.MicrosPerDay); ok {
				simd.Fill(dst, day)
				return
			}
			for row, micros := range args[0].Words[:len(dst)] {
				dst[row] = floorDiv(micros, column.MicrosPerDay)
			}
		}
	case x.typ.Kind == column.Date:
		convert = func(out *output, dst []int64, args []*column.Vector) {
			const limit = math.MaxInt64 / column.MicrosPerDay
			for row, day := range args[0].Words[:len(dst)] {
				if dst[row] = day * column.MicrosPerDay; day < -limit || day > limit {
					out.fail(row, errRange)
				}
			}
		}
	case x.typ.Scale <= to.Scale:
		return retyped(x, to)
	default:
		unit := microsPerDigit(int(to.Scale))
		convert = func(out *output, dst []int64, args []*column.Vector) {
			for row, micros := range args[0].Words[:len(dst)] {
				if dst[row] = floorDiv(micros+unit/2, unit) * unit; !inCalendar(micros) || !inCalendar(dst[row]) {
					out.fail(row, errRange)
				}
			}
		}
	}
	return eachWord(to, convert, x).monotone()
}

// sharedStretch reports whether all times fall in one day, hour or such, as those of
// a batch often do, and the number of that since 1970.
func sharedStretch(micros []int64, length int64) (int64, bool) {
	least, most := simd.MinMax(micros)
	return floorDiv(least, length), inCalendar(least) && floorDiv(least, length) == floorDiv(most, length)
}

func inCalendar(micros int64) bool {
	return firstDay*column.MicrosPerDay <= micros && micros < (lastDay+1)*column.MicrosPerDay
}

// timeToInteger gives the digits yyyymmdd or yyyymmddhhmmss.
func timeToInteger(x term, to column.Type) term {
	return eachWord(to, func(out *output, dst []int64, args []*column.Vector) {
		for row, w := range args[0].Words[:len(dst)] {
			t, shift := time.UnixMicro(w).UTC(), int64(1_000_000)
			if x.typ.Kind == column.Date {
				t, shift = civil(w), 1
			}
			year, month, day := t.Date()
			hour, minute, second := t.Clock()
			if dst[row] = int64(year*10000+int(month)*100+day)*shift + int64(hour*10000+minute*100+second); year < 0 || year > 9999 {
				out.fail(row, errRange)
			}
		}
	}, x).monotone()
}

// unit is what a time can be cut down to: a length within a day, or the start of some days.
type unit struct {
	micros int64
	start  func(day time.Time) time.Time
}

func startOfMonths(months time.Month) func(time.Time) time.Time {
	return func(t time.Time) time.Time {
		return time.Date(t.Year(), t.Month()-(t.Month()-1)%months, 1, 0, 0, 0, 0, time.UTC)
	}
}

var units = map[string]unit{
	"second":  {micros: column.MicrosPerSecond},
	"minute":  {micros: microsPerMinute},
	"hour":    {micros: microsPerHour},
	"day":     {micros: column.MicrosPerDay},
	"week":    {start: func(t time.Time) time.Time { return t.AddDate(0, 0, -(int(t.Weekday())+6)%7) }},
	"month":   {start: startOfMonths(1)},
	"quarter": {start: startOfMonths(3)},
	"year":    {start: startOfMonths(12)},
}

// dateTrunc takes its arguments in either order.
func dateTrunc(b *binder, call *syntax, args []term) term {
	x, name := args[0], args[1]
	if x.value != nil && x.typ.IsText() {
		if _, ok := units[strings.ToLower(string(x.value.Bytes(0)))]; ok || name.value == nil {
			x, name = name, x
		}
	}
	u, ok := units[strings.ToLower(b.setting(call, name, "unit"))]
	if !ok {
		return b.fail(name.at, "the unit is one of 'year', 'quarter', 'month', 'week', 'day', 'hour', 'minute' and 'second'")
	}
	x = b.time(call, x)
	if u.start != nil {
		return b.cast(startOfDays(b.cast(x, dateType), u.start), x.typ)
	}
	return cutTime(x, u.micros)
}

var errNoSuchTime = errors.New("which is outside the years 0000 to 9999")

const dropSuchRows = "leave such rows out with if or --where"

// cutTime cuts a DATETIME down to a multiple of some microseconds that divide a day.
func cutTime(x term, micros int64) term {
	if x.typ.Kind == column.Date {
		return x
	}
	return eachWord(x.typ, func(out *output, dst []int64, args []*column.Vector) {
		if stretch, ok := sharedStretch(args[0].Words, micros); ok {
			simd.Fill(dst, stretch*micros)
			return
		}
		for row, w := range args[0].Words[:len(dst)] {
			if dst[row] = floorDiv(w, micros) * micros; !inCalendar(w) {
				out.fail(row, errNoSuchTime)
			}
		}
	}, x).monotone().blaming(dropSuchRows)
}

func startOfDays(x term, start func(time.Time) time.Time) term {
	const remembered = 1024
	return applyWith(dateType, func() kernel {
		var known [remembered]struct{ day, start int64 }
		for i := range known {
			known[i].day = int64(i + 1) // which never belongs there
		}
		return wordKernel(func(_ *output, dst []int64, args []*column.Vector) {
			for row, day := range args[0].Words[:len(dst)] {
				k := &known[day&(remembered-1)]
				if k.day != day {
					k.day, k.start = day, start(civil(day)).Unix()/column.SecondsPerDay
				}
				dst[row] = k.start
			}
		}).strict
	}, x).monotone()
}

var errNoUnixTime = errors.New("but from_unixtime takes seconds from 1970 to the year 9999")

// wallClock gives the time in zone at some seconds since 1970, which are an integer
// or a decimal with six digits after the point.
func wallClock(x term, zone *time.Location) term {
	unit := microsPerDigit(int(x.typ.Scale))
	result := applyWith(column.Type{Kind: column.DateTime, Scale: x.typ.Scale}, func() kernel {
		clock, most := column.Clock{Zone: zone}, (lastDay+2)*column.MicrosPerDay/unit
		return wordKernel(func(out *output, dst []int64, args []*column.Vector) {
			for row, w := range args[0].Words[:len(dst)] {
				if dst[row] = clock.Wall(w * unit); w < 0 || w > most || !inCalendar(dst[row]) {
					out.fail(row, errNoUnixTime)
				}
			}
		}).strict
	}, x).blaming("divide milliseconds by 1000, or " + dropSuchRows)
	// A step back of the clocks hides the least or the greatest time only if it is near an end.
	result.monotonic = func(args []*extent) bool {
		const near = 18 * time.Hour // longer than any step, and shorter than the time between two
		steady := func(w int64, during time.Duration) bool {
			t := time.UnixMicro(w * unit).In(zone)
			_, before := t.Zone()
			_, after := t.Add(during).Zone()
			return before == after
		}
		seconds := args[0]
		return steady(seconds.samples.Words[seconds.least], near) && steady(seconds.samples.Words[seconds.greatest], -near)
	}
	return result
}
