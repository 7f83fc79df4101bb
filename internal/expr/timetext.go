package expr

import (
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
)

// timeReader reads the text of a date or a time. After a mistake it stays invalid.
type timeReader struct {
	text    []byte
	invalid bool
}

// number reads from least to most digits, whose value must be at most limit.
func (r *timeReader) number(least, most, limit int) (n int) {
	digits := countDigits(r.text[:min(most, len(r.text))])
	for _, digit := range r.text[:digits] {
		n = 10*n + int(digit-'0')
	}
	r.text, r.invalid = r.text[digits:], r.invalid || digits < least || n > limit
	return n
}

// skip moves past the next byte if it is either of two.
func (r *timeReader) skip(a, b byte) bool {
	found := len(r.text) > 0 && (r.text[0] == a || r.text[0] == b)
	if found {
		r.text = r.text[1:]
	}
	return found
}

// parseTime reads the forms of Doris's strict cast that have a year of four digits
// and no zone by name, apart from UTC:
//
//	date   = yyyy ("-" | "/") m ("-" | "/") d | yyyymmdd
//	time   = h [":" m [":" s]] | hh [mm [ss]], with an optional fraction after the seconds
//	offset = ("+" | "-") h [[":"] mm] | "Z" | "UTC" | "GMT"
//	text   = date [(" " | "T") time [offset]] | yyyymmddhhmmss
//
// It returns the day as it is written, and the time, rounded to scale digits of a
// second. If the text has an offset, clock tells that time.
func parseTime(text []byte, scale int, clock *column.Clock) (day, micros int64, ok bool) {
	r := timeReader{text: trimSpace(text)}
	compact := countDigits(r.text) == len("20060102150405")
	day = r.date()
	if micros = day * column.MicrosPerDay; compact || r.skip(' ', 'T') {
		micros += r.time(scale)
		if r.text = trimSpace(r.text); len(r.text) > 0 {
			micros = clock.Wall(micros - r.offset())
		}
	}
	return day, micros, !r.invalid && len(r.text) == 0
}

func (r *timeReader) date() (days int64) {
	year, least := r.number(4, 4, 9999), 2
	separated := r.skip('-', '/')
	if separated {
		least = 1
	}
	month := r.number(least, 2, 12)
	r.invalid = r.invalid || separated != r.skip('-', '/')
	day := r.number(least, 2, 31)
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	r.invalid = r.invalid || month == 0 || day == 0 || day > 28 && t.Day() != day
	return t.Unix() / column.SecondsPerDay
}

func (r *timeReader) time(scale int) (micros int64) {
	compact := countDigits(r.text) > 2
	seconds := 3600 * r.number(1, 2, 23)
	for _, unit := range [...]int{60, 1} {
		switch {
		case compact && countDigits(r.text) > 0:
			seconds += unit * r.number(2, 2, 59)
		case !compact && r.skip(':', ':'):
			seconds += unit * r.number(1, 2, 59)
		default:
			return int64(seconds) * column.MicrosPerSecond
		}
	}
	if r.skip('.', '.') {
		fraction := number{fraction: r.text[:countDigits(r.text)]}
		digits, _ := fraction.scaled(scale, true)
		micros, r.text = int64(digits.Lo)*microsPerDigit(scale), r.text[len(fraction.fraction):]
	}
	return int64(seconds)*column.MicrosPerSecond + micros
}

func (r *timeReader) offset() (micros int64) {
	if indexFold(r.text, "Z", "UTC", "GMT") >= 0 {
		r.text = nil
		return 0
	}
	west := r.text[0] == '-'
	r.invalid = r.invalid || !r.skip('+', '-')
	minutes := 60 * r.number(1, 2, 14)
	if r.skip(':', ':') || len(r.text) > 0 {
		minutes += r.number(2, 2, 59)
	}
	if west {
		minutes = -minutes
	}
	return int64(minutes) * 60 * column.MicrosPerSecond
}

// microsPerDigit returns the unit of a DATETIME with the given scale.
func microsPerDigit(scale int) int64 { return int64(column.PowerOfTen(microDigits - scale).Lo) }
