package orc

import (
	"errors"
	"math"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/calendar"
)

// timestampReader joins two streams. DATA has the seconds that have passed since
// 2015 began in the writer's zone, or in UTC for an instant. SECONDARY has the
// nanoseconds, less their trailing zeros, above three bits that count those zeros.
type timestampReader struct {
	fixedSize
	seconds decoder[int64]
	nanos   *lookahead[int64]
	epoch   int64
	clock   *column.Clock // nil in UTC
	julian  bool

	// Before historyStart, the writer's offset was earlyOffset.
	historyStart, earlyOffset int64
}

const (
	// maxSeconds leaves room for the epoch, a zone and the Julian drift in 64 bits of microseconds.
	maxSeconds     = math.MaxInt64/1_000_000 - 10_000_000_000
	nanosPerSecond = int64(time.Second)
)

var trailingZeros = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

func (s stripe) timestampReader(id int, isWallClock bool) (_ reader, err error) {
	zone := time.UTC
	if isWallClock {
		if zone, err = loadZone(s.footer.zone); err != nil {
			return nil, err
		}
	}
	r := &timestampReader{
		seconds:      s.intDecoder(id, streamData, signed),
		nanos:        s.integers.next().reset(s.intDecoder(id, streamSecondary, unsigned)),
		epoch:        time.Date(2015, time.January, 1, 0, 0, 0, 0, zone).Unix(),
		julian:       s.file.footer.julian,
		historyStart: math.MinInt64,
	}
	if zone == time.UTC {
		return r, nil
	}
	if r.clock = s.clocks.next(); r.clock.Zone != zone {
		*r.clock = column.Clock{Zone: zone}
	}
	if s.file.footer.writer == javaWriter {
		r.historyStart, r.earlyOffset = javaHistoryStart, standardOffset(zone)
	}
	return r, nil
}

func (r *timestampReader) read(v *column.Vector, n int) (err error) {
	if v.Words, err = r.seconds.appendTo(v.Words, n); err != nil {
		return err
	}
	fractions, err := r.nanos.take(n)
	if err != nil {
		return err
	}
	for i, seconds := range v.Words {
		digits := fractions[i] >> 3
		nanos := digits * trailingZeros[fractions[i]&7]
		if beyond(seconds, maxSeconds) || beyond(digits, nanosPerSecond) || beyond(nanos, nanosPerSecond) {
			return errors.New("a timestamp is out of range")
		}
		// Before 1970, Java rounds milliseconds up to seconds and yet counts the
		// fraction from the second below. Arrow and cuDF store a negative fraction.
		switch seconds += r.epoch; {
		case nanos < 0:
			seconds, nanos = seconds-1, nanos+nanosPerSecond
		case seconds < 0 && nanos >= int64(time.Millisecond):
			seconds--
		}
		if v.Words[i] = seconds*1e6 + nanos/1e3; seconds < r.historyStart {
			v.Words[i] += r.earlyOffset * 1e6
		} else if r.clock != nil {
			v.Words[i] = r.clock.Wall(v.Words[i])
		}
	}
	if r.julian {
		calendar.RebaseMicros(v.Words)
	}
	return nil
}

func beyond(x, limit int64) bool { return x <= -limit || x >= limit }
