package orc

import (
	"math"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// statisticsExample is a stripe of ten rows.
type statisticsExample struct {
	name            string
	column          testType
	writer, version uint64
	footer          message
	statistics      message
	want            string
}

func (e statisticsExample) file() testFile {
	file := oneColumn(e.column, 10, testColumn{})
	file.statistics = message{}.bytes(1, message{}.bytes(1, integers(10)).bytes(1, e.statistics))
	file.extraFooter, file.extraPostscript = e.footer.integer(9, e.writer), message{}.integer(6, e.version)
	return file
}

func statisticsExamples() []statisticsExample {
	const cuDF = 5
	full := func(kind protowire.Number, inner message) message { return integers(10).bytes(kind, inner) }
	zigzag := func(values ...int64) (m message) {
		for i, value := range values {
			m = m.integer(protowire.Number(i+1), protowire.EncodeZigZag(value))
		}
		return m
	}
	texts := func(least, greatest string) message {
		return message{}.bytes(1, []byte(least)).bytes(2, []byte(greatest))
	}
	doubles := func(values ...float64) (m message) {
		for i, value := range values {
			m = protowire.AppendFixed64(protowire.AppendTag(m, protowire.Number(i+1), protowire.Fixed64Type), math.Float64bits(value))
		}
		return full(doubleStatistics, m)
	}
	long, text, double := testType{kind: kindLong}, testType{kind: kindString}, testType{kind: kindDouble}
	day, price := testType{kind: kindDate}, testType{kind: kindDecimal, precision: 9, scale: 2}
	small, times := full(integerStatistics, zigzag(-3, 4)), full(timestampStatistics, zigzag(0, 0, 86_400_000, 86_401_000))
	julian := message{}.integer(11, julianCalendar)
	return []statisticsExample{
		{"integers", long, javaWriter, 1, nil, small, "no NULLs, -3 to 4"},
		{"before HIVE-8732", long, javaWriter, 0, nil, small, ""},
		{"another writer", long, cuDF, 6, nil, small, ""},
		{"out of order", long, javaWriter, 9, nil, full(integerStatistics, zigzag(4, -3)), "no NULLs"},
		{"some NULLs", long, trinoWriter, 6, nil, integers(9).bytes(integerStatistics, zigzag(-3, 4)), ", -3 to 4"},
		{"only NULLs", long, javaWriter, 9, nil, integers(0).integer(hasNull, 1), "only NULLs"},
		{"nothing counted", long, javaWriter, 9, nil, integers(0), ""},
		{"damaged", long, javaWriter, 9, nil, small[:len(small)-1], ""},
		{"strings", text, javaWriter, 9, nil, full(stringStatistics, texts("", "é")), "no NULLs,  to é"},
		{"a cut string", text, javaWriter, 9, nil, full(stringStatistics, message{}.bytes(1, []byte("a")).bytes(5, []byte("b"))), "no NULLs"},
		{"a zero byte", text, cppWriter, 6, nil, full(stringStatistics, texts("a\x00m", "b\x00m")), "no NULLs, a to b\x01"},
		{"replaced bytes", text, javaWriter, 9, nil, full(stringStatistics, texts("a", "\uFFFD")), "no NULLs"},
		{"padded", testType{kind: kindChar}, javaWriter, 9, nil, full(stringStatistics, texts("a ", "b ")), "no NULLs"},
		{"doubles", double, javaWriter, 9, nil, doubles(0, 2.5, 7), "no NULLs, -0 to 2.5"},
		{"NaN", double, javaWriter, 9, nil, doubles(1, 2.5, math.NaN()), "no NULLs"},
		{"no sum", double, javaWriter, 9, nil, doubles(1, 2.5), "no NULLs"},
		{"decimals", price, javaWriter, 7, nil, full(decimalStatistics, texts("-0.5", "12")), "no NULLs, -0.50 to 12.00"},
		{"before ORC-517", price, javaWriter, 6, nil, full(decimalStatistics, texts("-0.5", "12")), "no NULLs"},
		{"finer than the type", price, cppWriter, 6, nil, full(decimalStatistics, texts("0.005", "12")), "no NULLs"},
		{"new Julian dates", day, javaWriter, 9, julian, full(dateStatistics, zigzag(0, 1)), "no NULLs, 1970-01-01 to 1970-01-02"},
		{"old Julian dates", day, javaWriter, 9, julian, full(dateStatistics, zigzag(-719164, 1)), "no NULLs"},
		{"instants", testType{kind: kindInstant}, javaWriter, 9, nil, times, "no NULLs, 1970-01-01 23:59:58.000000 to 1970-01-02 00:00:03.000000"},
		{"wall clocks", testType{kind: kindTimestamp}, cppWriter, 6, nil, times, "no NULLs, 1970-01-01 08:00:00.000000 to 1970-01-02 16:00:01.000000"},
		{"before ORC-135", testType{kind: kindTimestamp}, javaWriter, 5, nil, times, "no NULLs"},
	}
}

func TestWhichStatisticsAreTrusted(t *testing.T) {
	for _, e := range statisticsExamples() {
		ranges, err := mustOpen(t, e.file().encode()).Ranges([]int{0})
		if err != nil {
			t.Fatal(err)
		}
		r := ranges[0][0]
		got := map[[2]bool]string{{true, false}: "no NULLs", {false, true}: "only NULLs", {true, true}: "both"}[[2]bool{r.NoNulls, r.OnlyNulls}]
		if r.Bounds != nil {
			got += ", " + string(r.Bounds.AppendText(nil, 0)) + " to " + string(r.Bounds.AppendText(nil, 1))
		}
		if got != e.want {
			t.Errorf("%s: got %q, want %q", e.name, got, e.want)
		}
	}
}
