package cells

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/simdtest"
)

const null = "<NULL>"

func stringVector(values ...string) *column.Vector {
	v := &column.Vector{Type: column.Type{Kind: column.String}}
	for _, value := range values {
		if value == null {
			v.AppendNull()
		} else {
			v.AppendBytes([]byte(value))
		}
	}
	return v
}

func checkStrings(t *testing.T, v *column.Vector, want []string) {
	t.Helper()
	if v.Len() != len(want) {
		t.Fatalf("%d rows, want %d", v.Len(), len(want))
	}
	for row, text := range want {
		got := string(v.Bytes(row))
		if v.IsNull(row) {
			got += null
		}
		if got != text {
			t.Fatalf("row %d is %q, want %q", row, got, text)
		}
	}
}

func TestFormat(t *testing.T) {
	words := []int64{0, 0, math.MinInt64, math.MaxInt64}
	for power := uint64(1); power <= 1e18; power *= 10 {
		p := int64(power)
		words = append(words, p-1, p, p, -p, 1-p, int64(power*10), int64(power*10-1))
	}
	dst := new(column.Vector)
	for kind, text := range map[column.Kind]func(int64) string{
		column.Int64:  func(w int64) string { return strconv.FormatInt(w, 10) },
		column.Uint64: func(w int64) string { return strconv.FormatUint(uint64(w), 10) },
		column.Date:   func(w int64) string { return time.Unix(w*86400, 0).UTC().Format(time.DateOnly) },
	} {
		v, want := &column.Vector{Type: column.Type{Kind: kind}}, []string{null}
		v.AppendNull()
		for _, word := range words {
			if kind == column.Date {
				word %= 500_000
			}
			v.AppendWord(word)
			want = append(want, text(word))
		}
		Format(dst, v)
		checkStrings(t, dst, want)
	}
}

func TestBase64(t *testing.T) {
	long, dst := strings.Repeat("\xfb\xff", 100), new(column.Vector)
	if err := Base64(dst, stringVector("a", null, "", long)); err != nil {
		t.Fatal(err)
	}
	checkStrings(t, dst, []string{"YQ==", null, "", base64.StdEncoding.EncodeToString([]byte(long))})
}

// Every byte is tried in every place: inside a value, and just outside it.
func TestSpecials(t *testing.T) {
	for _, s := range []Specials{{Marks: [3]byte{',', '"', ';'}}, {Marks: [3]byte{'"', '\\', '\\'}, NonASCII: true}} {
		for c := range 256 {
			special := c < ' ' || slices.Contains(s.Marks[:], byte(c)) || s.NonASCII && c >= 0x80
			for end := 1; end <= 19; end++ {
				for at := range 19 {
					v := &column.Vector{Data: bytes.Repeat([]byte{'#'}, 19), Spans: []column.Span{{Start: 1, End: uint32(end)}}}
					v.Data[at] = byte(c)
					if got := s.In(v); got != (special && 1 <= at && at < end) {
						t.Fatalf("%+v in %q[1:%d] = %t", s, v.Data, end, got)
					}
				}
			}
		}
	}
}

func TestJoin(t *testing.T) {
	random, lines := rand.New(rand.NewPCG(1, 2)), new(column.Vector)
	word := func() string {
		return strings.Repeat(fmt.Sprint(random.Uint64()), 70)[:random.IntN(1+random.IntN(70))]
	}
	for range 200 {
		fields, want := make([]Field, 1+random.IntN(4)), make([]string, random.IntN(20))
		var texts []*column.Vector
		for i := range fields {
			fields[i] = Field{word(), word(), word()}
			values := make([]string, len(want))
			for row := range values {
				if values[row] = word(); random.IntN(5) > 0 {
					want[row] += fields[i].Before + values[row] + fields[i].After
				} else {
					values[row], want[row] = null, want[row]+fields[i].Null
				}
			}
			text := stringVector(values...)
			text.Data = simdtest.AtEnd(simdtest.Guarded[byte](t, len(text.Data)), text.Data)
			texts = append(texts, text)
		}
		if err := NewLayout(fields).Join(lines, texts); err != nil {
			t.Fatal(err)
		}
		checkStrings(t, lines, want)
		if string(lines.Data) != strings.Join(want, "") {
			t.Fatalf("the data holds more than the lines: %q", lines.Data)
		}
	}
}

func TestJoinRefusesWhatSpansCannotHold(t *testing.T) {
	const size = 1 << 20
	text := &column.Vector{Type: column.Type{Kind: column.String}, Data: make([]byte, size), Spans: slices.Repeat([]column.Span{{End: size}}, 4096)}
	if err := NewLayout([]Field{{}}).Join(new(column.Vector), []*column.Vector{text}); !errors.Is(err, ErrTooLong) {
		t.Fatalf("got %v", err)
	}
}
