package orc

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

const (
	startOf2015 = 1_420_070_400
)

func micros(t *testing.T, rfc3339 string) int64 {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, rfc3339)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UnixMicro()
}

// Each time is written with the offset that the writer applied. A TIMESTAMP must
// give back the digits before it, and a TIMESTAMP_INSTANT the instant.
func TestTimestampsInTheWritersZone(t *testing.T) {
	for _, c := range []struct {
		zone   string
		writer uint64
		offset string // at the start of 2015
		times  []string
	}{
		{"", javaWriter, "Z", []string{"2015-01-01T00:00:00Z", "1969-12-31T23:59:58.001Z", "1969-12-31T23:59:59.000999Z"}},
		{"America/Los_Angeles", javaWriter, "-08:00", []string{
			"2026-03-08T01:59:59.999999-08:00", "2026-03-08T03:00:00-07:00",
			"2026-11-01T01:30:00-07:00", "2026-11-01T01:30:00-08:00", "2026-06-30T23:59:59-07:00",
			"2400-07-01T00:00:00-07:00", "2400-12-31T12:00:00-08:00", "1969-12-31T16:00:00.5-08:00",
			"1950-01-01T00:00:00.25-08:00", "1800-01-01T00:00:00-08:00",
		}},
		{"CTT", javaWriter, "+08:00", []string{"1970-01-01T00:00:00.5+08:00", "1988-07-01T00:00:00+09:00", "0001-01-01T00:00:00+08:00"}},
		{"Asia/Kathmandu", javaWriter, "+05:45", []string{"1980-01-01T00:00:00+05:30", "1850-01-01T00:00:00+05:45"}},
		{"Europe/Moscow", javaWriter, "+03:00", []string{"2012-01-01T00:00:00+04:00", "1850-01-01T00:00:00+03:00"}},
		{"Europe/Warsaw", cppWriter, "+01:00", []string{"1850-01-01T00:00:00+01:24"}},
		{"Europe/Warsaw", javaWriter, "+01:00", []string{"1905-01-01T00:00:00+01:24", "1890-01-01T00:00:00+01:00"}},
		{"AET", javaWriter, "+11:00", []string{"2026-07-01T00:00:00+10:00", "1850-01-01T00:00:00+10:00"}},
		{"CST", javaWriter, "-06:00", []string{"2026-07-01T00:00:00-05:00"}},
		{"EST", javaWriter, "-05:00", []string{"2026-07-01T00:00:00-05:00"}},
		{"GMT+08:00", javaWriter, "+08:00", []string{"1988-07-01T00:00:00+08:00"}},
		{"GMT-03:30", javaWriter, "-03:30", []string{"2026-07-01T00:00:00-03:30"}},
	} {
		t.Run(c.zone, func(t *testing.T) {
			var instants []int64
			var wantWall, wantInstant []string
			for _, text := range c.times {
				wall := text
				if !strings.HasSuffix(text, "Z") {
					wall = text[:len(text)-len("+00:00")] + "Z"
				}
				instants = append(instants, micros(t, text))
				wantWall, wantInstant = append(wantWall, fmt.Sprint(micros(t, wall))), append(wantInstant, fmt.Sprint(micros(t, text)))
			}
			columns := []testColumn{{}, {streams: streams{}}, {streams: streams{}}}
			columns[1].putTimestamps(instants, micros(t, "2015-01-01T00:00:00"+c.offset)/1e6)
			columns[2].putTimestamps(instants, startOf2015)
			file := testFile{
				schema:      nested(kindStruct, testType{kind: kindTimestamp}, testType{kind: kindInstant}),
				stripes:     []testStripe{{len(instants), columns, message{}.bytes(3, []byte(c.zone))}},
				extraFooter: message{}.integer(9, c.writer),
			}
			expect(t, mustOpen(t, file.encode()), []int{0, 1}, wantWall, wantInstant)
		})
	}
}

func TestEveryJavaZoneLoads(t *testing.T) {
	for name := range javaZones {
		if _, err := loadZone(name); err != nil {
			t.Error(err)
		}
	}
}

func TestNanosecondsAreFloored(t *testing.T) {
	file := oneColumn(testType{kind: kindTimestamp}, 5, testColumn{streams: streams{
		streamData:      signedV1(0, 0, 0, -startOf2015-5, -startOf2015),
		streamSecondary: unsignedV1(0x0a, 0x0c, 1999<<3, 1999<<3, -1<<3),
	}})
	expect(t, mustOpen(t, file.encode()), []int{0},
		[]string{"1420070400000001", "1420070400000100", "1420070400000001", "-4999999", "-1"})
}

func TestOnlyFilesMarkedJulianAreConverted(t *testing.T) {
	const julianYearOne, gregorianYearOne, microsPerDay = -719164, -719162, 86_400_000_000
	columns := []testColumn{{}, {streams: streams{streamData: signedV1(julianYearOne, 0)}}, {streams: streams{}}}
	columns[2].putTimestamps([]int64{julianYearOne*microsPerDay + 5, 0}, startOf2015)
	for calendar, day := range []int64{0: julianYearOne, julianCalendar: gregorianYearOne, 2: julianYearOne} {
		file := testFile{
			schema:      nested(kindStruct, testType{kind: kindDate}, testType{kind: kindTimestamp}),
			stripes:     []testStripe{{rows: 2, columns: columns}},
			extraFooter: message{}.integer(11, uint64(calendar)),
		}
		expect(t, mustOpen(t, file.encode()), []int{0, 1}, []string{fmt.Sprint(day), "0"}, []string{fmt.Sprint(day*microsPerDay + 5), "0"})
	}
}

func TestUndeclaredDecimalsAgreeWithBigRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		digits := fmt.Sprintf("%019d%019d", random.Uint64N(1e19), random.Uint64N(1e19))[:1+random.IntN(38)]
		digits, scale := []string{"", "-"}[random.IntN(2)]+digits, random.Int64N(100)-40
		file := oneColumn(testType{kind: kindDecimal}, 1, testColumn{streams: streams{
			streamData: appendBigVarint(nil, digits), streamSecondary: signedV1(scale),
		}})
		exact, _ := new(big.Rat).SetString(fmt.Sprintf("%se%d", digits, 10-scale))
		want, _ := new(big.Int).SetString(exact.FloatString(0), 10) // rounds halves away from zero
		got, err := readAll(mustOpen(t, file.encode()), []int{0})
		if fits := len(strings.TrimPrefix(want.String(), "-")) <= 38; fits != (err == nil) || fits && got[0][0] != want.String() {
			t.Fatalf("%s at scale %d: got %v and error %v, want %v", digits, scale, got, err, want)
		}
	}
}
