package expr

import (
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
)

const (
	secondsFormat = "%Y-%m-%d %H:%i:%s"
	microsFormat  = secondsFormat + ".%f"
	digitsFormat  = "%Y%m%d%H%i%s"
)

// javaFormats are the three that Doris understands in Java's spelling.
var javaFormats = map[string]string{"yyyyMMdd": "%Y%m%d", "yyyy-MM-dd": "%Y-%m-%d", "yyyy-MM-dd HH:mm:ss": secondsFormat}

// specifier is what a letter after % stands for.
type specifier struct {
	unit   int64 // the microseconds for which it stays the same
	digits int   // at least, of number
	number func(time.Time) int
	layout string // of package time, if there is no number
}

func specifierOf(letter byte) (s specifier, ok bool) {
	const day, hour, second = column.MicrosPerDay, microsPerHour, column.MicrosPerSecond
	padded := int(column.BoolWord(!strings.ContainsRune("cekl", rune(letter)))) + 1
	switch letter {
	case 'Y':
		return specifier{day, 4, time.Time.Year, ""}, true
	case 'm', 'c':
		return specifier{day, padded, func(t time.Time) int { return int(t.Month()) }, ""}, true
	case 'd', 'e':
		return specifier{day, padded, time.Time.Day, ""}, true
	case 'j':
		return specifier{day, 3, time.Time.YearDay, ""}, true
	case 'H', 'k':
		return specifier{hour, padded, time.Time.Hour, ""}, true
	case 'h', 'I', 'l':
		return specifier{hour, padded, func(t time.Time) int { return (t.Hour()+11)%12 + 1 }, ""}, true
	case 'i':
		return specifier{microsPerMinute, 2, time.Time.Minute, ""}, true
	case 's', 'S':
		return specifier{second, 2, time.Time.Second, ""}, true
	case 'f':
		return specifier{1, microDigits, func(t time.Time) int { return t.Nanosecond() / 1000 }, ""}, true
	case 'p':
		return specifier{unit: hour, layout: "PM"}, true
	case 'T':
		return specifier{unit: second, layout: time.TimeOnly}, true
	}
	layout, ok := map[byte]string{'y': "06", 'M': "January", 'b': "Jan", 'W': "Monday", 'a': "Mon"}[letter]
	return specifier{unit: day, layout: layout}, ok
}

func (s *specifier) append(dst []byte, t time.Time) []byte {
	if s.number == nil {
		return t.AppendFormat(dst, s.layout)
	}
	var digits [microDigits]byte
	start := len(digits)
	for n := s.number(t); n > 0 || start > len(digits)-s.digits; n /= 10 {
		start--
		digits[start] = byte('0' + n%10)
	}
	return append(dst, digits[start:]...)
}

func dateFormat(b *binder, call *syntax, args []term) term {
	return b.format(b.time(call, args[0]), args[1].at, b.formatOf(call, args[1]))
}

func fromUnixtime(b *binder, call *syntax, args []term) term {
	seconds, format := args[0], secondsFormat
	switch t := seconds.typ; {
	case t.Kind == column.Decimal:
		seconds, format = b.cast(seconds, decimalType(column.MaxWordDigits, microDigits)), microsFormat
	case isTime(t) || t.IsSketch():
		return b.wrongType(call, seconds, "seconds since 1970")
	default:
		seconds = b.cast(seconds, bigintType)
	}
	wall := b.share(call, signature{function: "WALL"}, []term{seconds}, func() term { return wallClock(seconds, b.options.Zone) })
	if len(args) > 1 {
		return b.format(wall, args[1].at, b.formatOf(call, args[1]))
	}
	text := b.format(wall, call, format)
	text.spelled = wall.node
	return text
}

func (b *binder) formatOf(call *syntax, arg term) string {
	format := b.setting(call, arg, "format")
	if rewritten, ok := javaFormats[format]; ok {
		return rewritten
	}
	if !strings.Contains(format, "%") {
		b.fail(arg.at, "this format has no specifier, so every row would give the same text; write it like '%s'", secondsFormat)
	}
	return format
}

// format spells times. It does so once for each day, hour or minute, if it shows nothing finer.
func (b *binder) format(x term, at *syntax, format string) term {
	var specifiers []specifier
	texts, finest := []string{""}, int64(column.MicrosPerDay) // before each specifier, and after the last
	for rest := format; rest != ""; {
		text, after, found := strings.Cut(rest, "%")
		if texts[len(texts)-1] += text; !found {
			break
		}
		if after == "" || after[0] == '%' {
			texts[len(texts)-1] += "%"
		} else if s, ok := specifierOf(after[0]); ok {
			specifiers, texts, finest = append(specifiers, s), append(texts, ""), min(finest, s.unit)
		} else {
			return b.fail(at, "%%%.1s is not one of %%Y %%y %%m %%c %%M %%b %%d %%e %%j %%W %%a %%H %%k %%h %%I %%l %%p %%i %%s %%S %%f %%T", after)
		}
		rest = after[min(len(after), 1):]
	}
	if x = b.cast(x, microsType); finest >= microsPerMinute {
		x = coded(cutTime(x, finest))
	}
	result := eachRow(stringType, func(out *column.Vector, args []*column.Vector, row int) error {
		if !inCalendar(args[0].Words[row]) {
			return errNoSuchTime
		}
		t, data := time.UnixMicro(args[0].Words[row]).UTC(), out.Data
		for i := range specifiers {
			data = specifiers[i].append(append(data, texts[i]...), t)
		}
		out.EndBytes(append(data, texts[len(specifiers)]...))
		return nil
	}, x).blaming(dropSuchRows)
	if strings.HasPrefix(microsFormat, format) || strings.HasPrefix(digitsFormat, format) {
		return result.monotone()
	}
	return result
}
