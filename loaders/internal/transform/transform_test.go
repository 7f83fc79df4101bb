package transform

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
)

// parse returns each field of each row as text, with "NULL" for NULL.
func parse(t testing.TB, declarations string, r io.Reader) (rows [][]string, err error) {
	declared, err := expr.ParseDeclarations(declarations)
	if err != nil {
		t.Fatal(err)
	}
	var used []int
	for i := range declared {
		used = append(used, i)
	}
	splitter, parser, block := NewSplitter(r), NewParser(declared, used, time.UTC), new(Block)
	for err == nil {
		if err = splitter.Next(block); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			break
		}
		err = parser.Parse(block, func(b *column.Batch) error {
			for row := range b.Rows {
				fields := slices.Repeat([]string{"NULL"}, len(b.Columns))
				for i, v := range b.Columns {
					if !v.IsNull(row) {
						fields[i] = string(v.AppendText(nil, row))
					}
				}
				rows = append(rows, fields)
			}
			return nil
		})
	}
	return nil, err
}

func TestRandomRowsComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 2))
	var text strings.Builder
	var want [][]string
	for row := range 40_000 {
		name := strings.Repeat([]string{"a", "\x08", "\x0b", "\x89\x8a", `\`, "北", "-"}[random.IntN(7)], random.IntN(9))
		if row == 20_000 {
			name = strings.Repeat("long", blockBytes)
		}
		fields := []string{
			name, fmt.Sprint(int64(random.Uint64()) >> random.IntN(64)), fmt.Sprint(random.Uint64() >> random.IntN(64)),
			time.Unix(random.Int64N(1e9), 0).UTC().Format(time.DateOnly),
		}
		if row%1000 == 0 {
			fields[1], fields[2] = fmt.Sprint(int64(math.MinInt64)), fmt.Sprint(uint64(math.MaxUint64))
		}
		if i := random.IntN(20); i < len(fields) {
			fields[i] = "NULL"
		}
		want = append(want, fields)
		text.WriteString(strings.ReplaceAll(strings.Join(fields, "\t"), "NULL", `\N`) + "\n")
	}
	for _, r := range []io.Reader{strings.NewReader(text.String()), iotest.HalfReader(strings.NewReader(strings.TrimSuffix(text.String(), "\n")))} {
		got, err := parse(t, "s string, i bigint, u unsigned, d date", r)
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%d rows, %v", len(got), err)
		}
	}
	_, err := parse(t, "s string, i bigint, u unsigned, d date", strings.NewReader(text.String()+"x\t1\t2\t2026-02-30\n"))
	if want := `row 40001: d is "2026-02-30", which is not a valid DATE`; err == nil || err.Error() != want {
		t.Errorf("%v, want %s", err, want)
	}
}

func TestBrokenStreamIsNoEnd(t *testing.T) {
	for _, broken := range []error{errors.New("broken"), io.ErrUnexpectedEOF} {
		if _, err := parse(t, "i int", io.MultiReader(strings.NewReader("1\n2"), iotest.ErrReader(broken))); !errors.Is(err, broken) {
			t.Errorf("%v, want %v", err, broken)
		}
	}
}

// model reads rows of a string, a smallint and a bigint in the plainest way.
func model(text string) (rows [][]string, ok bool) {
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		fields := strings.Split(line, "\t")
		if len(fields) != 3 || strings.HasSuffix(line, "\r") {
			return nil, false
		}
		for i, size := range []int{0, 16, 64} {
			switch n, err := strconv.ParseInt(fields[i], 10, size); {
			case fields[i] == `\N`:
				fields[i] = "NULL"
			case i > 0 && err != nil:
				return nil, false
			case i > 0:
				fields[i] = fmt.Sprint(n)
			}
		}
		rows = append(rows, fields)
	}
	return rows, !strings.HasPrefix(text, "\uFEFF")
}

func FuzzParser(f *testing.F) {
	for _, seed := range []string{
		"", "\n", "a\t1\t2\n\\N\t\\N\t\\N", "-\t-32768\t-9223372036854775808\n", "\t32768\t0\n", "a\t1\n\t2\t3\t4\n", "a\t+1\t007\r\n",
		"a\t\t1\n", "a\t-\t1\n", "a\t1\t9223372036854775808\n", "a\t1:\t1/\n", "a\t1\t7.9\n", "a\t1\t12345678\xb9\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, ok := model(text)
		got, err := parse(t, "s string, a smallint, b bigint", strings.NewReader(text))
		if ok != (err == nil) || ok && !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q, %v, want %q", got, err, want)
		}
		_, _ = parse(t, "d date, b bitmap, x decimal(9,2)", strings.NewReader(text))
	})
}
