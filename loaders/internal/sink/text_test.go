package sink

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
)

// vectorOf makes a vector of ints, floats, strings that stand for bytes, and nil for NULL.
func vectorOf(t column.Type, values ...any) *column.Vector {
	v := &column.Vector{Type: t}
	for _, value := range values {
		switch value := value.(type) {
		case nil:
			v.AppendNull()
		case int:
			v.AppendWord(int64(value))
		case float64:
			v.AppendWord(int64(math.Float64bits(value)))
		case string:
			v.AppendBytes([]byte(value))
		}
	}
	return v
}

var (
	textType   = column.Type{Kind: column.String}
	binaryType = column.Type{Kind: column.Binary}
	intType    = column.Type{Kind: column.Int64}
	doubleType = column.Type{Kind: column.Float64}
)

// columnsOf gives the vectors the names in header, which has spaces between them.
func columnsOf(header string, vectors []*column.Vector) (columns []Column) {
	for i, name := range strings.Split(header, " ") {
		columns = append(columns, Column{Name: name, Type: vectors[i].Type})
	}
	return columns
}

func put(to interface {
	Encoder() Encoder
	Write(*column.Batch) error
}, vectors ...*column.Vector) error {
	encoded, err := to.Encoder()(&column.Batch{Rows: vectors[0].Len(), Columns: vectors})
	if err != nil {
		return err
	}
	return to.Write(encoded)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t *testing.T, newFormat func(io.Writer, []Column) format, header string, vectors ...*column.Vector) string {
	t.Helper()
	var out strings.Builder
	f := newFormat(&out, columnsOf(header, vectors))
	check(t, put(f, vectors...))
	check(t, f.end())
	return out.String()
}

// Each value has a batch to itself, so that no neighbour takes it off the fast path.
func TestValuesAsText(t *testing.T) {
	for _, c := range []struct {
		typ       column.Type
		value     any
		csv, json string
	}{
		{textType, nil, ``, `null`},
		{textType, "", `""`, `""`},
		{textType, "NULL", `NULL`, `"NULL"`},
		{textType, " a ", ` a `, `" a "`},
		{textType, "北京", `北京`, `"北京"`},
		{textType, "a,b", `"a,b"`, `"a,b"`},
		{textType, "a;b", `"a;b"`, `"a;b"`},
		{textType, `say "a"`, `"say ""a"""`, `"say \"a\""`},
		{textType, `c:\n`, `c:\n`, `"c:\\n"`},
		{textType, "a\r\n\tb", "\"a\r\n\tb\"", `"a\r\n\tb"`},
		{textType, "a\x00\x1b", "a\x00\x1b", `"a\u0000\u001b"`},

		// What a spreadsheet would run gets an apostrophe, and nothing else does.
		{textType, "=1+1", `"'=1+1"`, `"=1+1"`},
		{textType, "@SUM(A1)", `"'@SUM(A1)"`, `"@SUM(A1)"`},
		{textType, "+A1", `"'+A1"`, `"+A1"`},
		{textType, "-1+A1", `"'-1+A1"`, `"-1+A1"`},
		{textType, "＝A1", `"'＝A1"`, `"＝A1"`},
		{textType, "\t=A1", "\"'\t=A1\"", `"\t=A1"`},
		{textType, "'=A1", `"''=A1"`, `"'=A1"`},
		{textType, "'tis", `'tis`, `"'tis"`},
		{textType, "-", `-`, `"-"`},
		{textType, "-1.5", `-1.5`, `"-1.5"`},
		{textType, "+8613800138000", `+8613800138000`, `"+8613800138000"`},
		{textType, "a=b", `a=b`, `"a=b"`},
		{binaryType, "\xfb\x00", `"'+wA="`, `"+wA="`},

		{binaryType, "", `""`, `""`},
		{binaryType, "a,b", `YSxi`, `"YSxi"`},
		{column.Type{Kind: column.Bitmap}, "\x01\x07\x00\x00\x00", `AQcAAAA=`, `"AQcAAAA="`},
		{column.Type{Kind: column.HLL}, nil, ``, `null`},
		{column.Type{Kind: column.Null}, nil, ``, `null`},
		{column.Type{Kind: column.Bool}, 0, `false`, `false`},
		{column.Type{Kind: column.Bool}, 1, `true`, `true`},
		{column.Type{Kind: column.Uint64}, -1, `18446744073709551615`, `18446744073709551615`},
		{intType, -1, `-1`, `-1`},
		{column.Type{Kind: column.Decimal, Precision: 9, Scale: 2}, -5, `-0.05`, `-0.05`},
		{doubleType, -1e-9, `-1e-09`, `-1e-09`},
		{doubleType, math.NaN(), `NaN`, `"NaN"`},
		{doubleType, math.Inf(-1), `-Infinity`, `"-Infinity"`},
		{column.Type{Kind: column.Date}, -1, `1969-12-31`, `"1969-12-31"`},
		{column.Type{Kind: column.Date}, nil, ``, `null`},
		{column.Type{Kind: column.DateTime, Scale: 3}, 1000, `1970-01-01 00:00:00.001`, `"1970-01-01 00:00:00.001"`},
	} {
		v := vectorOf(c.typ, c.value)
		if got, want := written(t, newCSV, "a b", v, v), "a,b\n"+c.csv+","+c.csv+"\n"; got != want {
			t.Errorf("%v %#v in CSV is %q, want %q", c.typ, c.value, got, want)
		}
		if got, want := written(t, newJSONLines, "a b", v, v), `{"a":`+c.json+`,"b":`+c.json+"}\n"; got != want {
			t.Errorf("%v %#v in JSON is %q, want %q", c.typ, c.value, got, want)
		}
	}
}

func TestNamesAreProtectedToo(t *testing.T) {
	const header = "=a b,\"c\"\xff"
	v := vectorOf(intType, 1)
	if got := written(t, newCSV, header, v, v); got != "\"'=a\",\"b,\"\"c\"\"\xff\"\n1,1\n" {
		t.Errorf("CSV is %q", got)
	}
	if got := written(t, newJSONLines, header, v, v); got != `{"=a":1,"b,\"c\"`+"\uFFFD\":1}\n" {
		t.Errorf("JSON is %q", got)
	}
}

func TestJSONRefusesTextThatIsNotUTF8(t *testing.T) {
	v := vectorOf(textType, "fine", "\xe5\x8c", "\x97") // together they would be a character
	err := put(newJSONLines(io.Discard, []Column{{Name: "city", Type: textType}}), v)
	if err == nil || !strings.HasPrefix(err.Error(), `column "city": "\xe5\x8c" is not UTF-8`) {
		t.Errorf("got error %v", err)
	}
}

func TestStandardLibraryReadsAnyText(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(3, 4)), []rune(strings.Repeat("abcdefghij", 9)+"\"\\,;\n\t\x00 é北🙂")
	for range 500 {
		v := vectorOf(textType)
		for range 1 + random.IntN(4) {
			text := []rune{'x'} // no formula
			for range random.IntN(1 + random.IntN(40)) {
				text = append(text, alphabet[random.IntN(len(alphabet))])
			}
			v.AppendBytes([]byte(string(text)))
		}
		records, err := csv.NewReader(strings.NewReader(written(t, newCSV, "a b", v, v))).ReadAll()
		check(t, err)
		lines := bytes.Split([]byte(written(t, newJSONLines, "a b", v, v)), []byte("\n"))
		for row := range v.Len() {
			var object struct{ A, B string }
			check(t, json.Unmarshal(lines[row], &object))
			if want := string(v.Bytes(row)); [4]string{object.A, object.B, records[1+row][0], records[1+row][1]} != [4]string{want, want, want, want} {
				t.Fatalf("%q came back as %q and %q", want, object, records[1+row])
			}
		}
	}
}
