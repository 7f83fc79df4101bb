package orc

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/testenv"
)

var _ column.File = (*File)(nil)

func openBytes(data []byte) (*File, error) { return Open(bytes.NewReader(data), int64(len(data))) }

func mustOpen(t testing.TB, data []byte) *File {
	t.Helper()
	f, err := openBytes(data)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func readableFields(f *File) (fields []int) {
	for i, field := range f.Fields() {
		if field.Unreadable == "" {
			fields = append(fields, i)
		}
	}
	return fields
}

// eachBatch scans a whole file, or until visit returns false.
func eachBatch(f *File, fields []int, visit func(*column.Batch) bool) error {
	for part := range f.Parts() {
		s, err := f.Scan(part, fields)
		if err != nil {
			return err
		}
		batch, err := s.Next()
		for err == nil && visit(batch) {
			batch, err = s.Next()
		}
		s.Close()
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// show gives a row as text: a word or an unscaled decimal in digits, bytes in hex.
func show(v *column.Vector, row int) string {
	switch {
	case v.Dict != nil:
		return show(v.Dict, int(v.Codes[row]))
	case v.Elements != nil:
		var start uint32
		if row > 0 {
			start = v.Ends[row-1]
		}
		var elements []string
		for i := start; i < v.Ends[row]; i++ {
			elements = append(elements, show(v.Elements, int(i)))
		}
		if !v.IsNull(row) || start != v.Ends[row] {
			return "[" + strings.Join(elements, " ") + "]"
		}
	case v.Type.IsBytes() && v.IsNull(row) && len(v.Bytes(row)) == 0:
	case v.Type.IsText():
		return hex.EncodeToString(v.Bytes(row))
	case v.Type.IsBytes():
		return v.Unscaled(row).Big().String()
	case !v.IsNull(row) || v.Words[row] != 0:
		return strconv.FormatInt(v.Words[row], 10)
	}
	return "NULL"
}

// readAll returns the text of each field's rows.
func readAll(f *File, fields []int) ([][]string, error) {
	rows := make([][]string, len(fields))
	var broken error
	err := eachBatch(f, fields, func(batch *column.Batch) bool {
		broken = checkShape(batch)
		for i, v := range batch.Columns {
			for row := range v.Len() {
				rows[i] = append(rows[i], show(v, row))
			}
		}
		return broken == nil
	})
	return rows, errors.Join(err, broken)
}

func checkShape(batch *column.Batch) error {
	if batch.Rows < 1 || batch.Rows > column.BatchRows {
		return fmt.Errorf("a batch has %d rows", batch.Rows)
	}
	for _, v := range batch.Columns {
		if v.Len() != batch.Rows || len(v.Nulls) > 0 && (len(v.Nulls) != batch.Rows || !slices.Contains(v.Nulls, true)) {
			return fmt.Errorf("a batch of %d rows has %d values and %d NULL marks", batch.Rows, v.Len(), len(v.Nulls))
		}
		if v.Elements != nil && (!slices.IsSorted(v.Ends) || int(v.Ends[batch.Rows-1]) != v.Elements.Len()) {
			return errors.New("the ends of lists do not match their elements")
		}
	}
	return nil
}

func expect(t *testing.T, f *File, fields []int, want ...[]string) {
	t.Helper()
	got, err := readAll(f, fields)
	if err != nil || len(got) != len(want) {
		t.Errorf("%d fields, want %d; error %v", len(got), len(want), err)
		return
	}
	for i := range want {
		if len(got[i]) != len(want[i]) {
			t.Errorf("%v has %d rows, want %d", f.Fields()[fields[i]], len(got[i]), len(want[i]))
			continue
		}
		for row := range want[i] {
			if got[i][row] != want[i][row] {
				t.Errorf("%v, row %d: got %.80s, want %.80s", f.Fields()[fields[i]], row, got[i][row], want[i][row])
				break
			}
		}
	}
}

func TestRandomFiles(t *testing.T) {
	for seed := range uint64(105) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			file, want := randomFile(seed, []int{4, 300, 3 * column.BatchRows}[seed%3])
			f := mustOpen(t, file.encode())
			last := len(want) - 1
			var scans sync.WaitGroup
			scans.Go(func() { expect(t, f, []int{last, 0}, want[last], want[0]) })
			expect(t, f, readableFields(f), want...)
			scans.Wait()
		})
	}
}

func TestFilesFromPyArrow(t *testing.T) {
	dir := t.TempDir()
	var want map[string][]string
	if err := json.Unmarshal(testenv.Python(t, filepath.Join("testdata", "write_files.py"), dir), &want); err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.orc"))
	if len(paths) == 0 {
		t.Fatal("no files were written")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			f := mustOpen(t, data)
			fields := readableFields(f)
			if len(fields) != len(want) || len(f.Parts()) < 2 {
				t.Fatalf("%d fields in %d stripes, want %d in several", len(fields), len(f.Parts()), len(want))
			}
			var rows [][]string
			for _, i := range fields {
				rows = append(rows, want[strings.Join(f.Fields()[i].Path, ".")])
			}
			expect(t, f, fields, rows...)
		})
	}
}

func TestSchema(t *testing.T) {
	long, text := testType{kind: kindLong}, testType{kind: kindString}
	file := testFile{
		schema: nested(kindStruct,
			nested(kindStruct, long, nested(kindStruct), nested(kindList, nested(kindStruct, text, nested(kindList, long)))),
			nested(kindMap, text, long), nested(kindUnion, long), testType{kind: 99},
			nested(kindStruct, text), // columns 15 and 16
			testType{kind: kindDecimal}, testType{kind: kindDecimal, precision: 3, scale: 4},
			testType{kind: kindTimestamp}, testType{kind: kindInstant}),
		extraFooter: message{}.bytes(10, message{}.bytes(3, integers(15))),
	}
	want := []column.Field{
		{Path: []string{"a", "a"}, Type: column.Type{Kind: column.Int64}},
		{Path: []string{"a", "c", "a"}, Type: column.Type{Kind: column.String}, List: true},
		{Path: []string{"a", "c", "b"}, List: true, Unreadable: "it is a list within a list"},
		{Path: []string{"b"}, Unreadable: "it is a map"},
		{Path: []string{"c"}, Unreadable: "it is a union"},
		{Path: []string{"d"}, Unreadable: "it is a type of kind 99"},
		{Path: []string{"e", "a"}, Type: column.Type{Kind: column.String}, Unreadable: "it is encrypted"},
		{Path: []string{"f"}, Type: column.Type{Kind: column.Decimal, Precision: 38, Scale: 10}},
		{Path: []string{"g"}, Unreadable: "it is a decimal(3,4)"},
		{Path: []string{"h"}, Type: column.Type{Kind: column.DateTime, Scale: 6}},
		{Path: []string{"i"}, Type: column.Type{Kind: column.Instant, Scale: 6}},
	}
	if diff := cmp.Diff(want, mustOpen(t, file.encode()).Fields()); diff != "" {
		t.Error(diff)
	}
}

func TestRootThatIsNoStruct(t *testing.T) {
	values := testColumn{streams: streams{streamData: signedV1(7, -8)}}
	f := mustOpen(t, testFile{schema: testType{kind: kindInt}, stripes: []testStripe{{rows: 2, columns: []testColumn{values}}}}.encode())
	if path := f.Fields()[0].Path; !slices.Equal(path, []string{"_col0"}) {
		t.Errorf("the column is named %q", path)
	}
	expect(t, f, []int{0}, []string{"7", "-8"})
}

// The streams are the examples in the specification's section on strings.
func TestSpecifiedDictionaryAndItsDescription(t *testing.T) {
	file := oneColumn(testType{kind: kindString}, 5, testColumn{encodingDictionary, 3, streams{
		streamDictionary: []byte("CaliforniaFloridaNevada"),
		streamLength:     {0xfd, 10, 7, 6},
		streamData:       {0xfb, 2, 0, 2, 0, 1},
	}})
	file.stripes = slices.Repeat(file.stripes, 2)
	file.extraFooter = message{}.integer(9, 4).bytes(12, []byte("470"))
	f := mustOpen(t, file.encode())

	var want []string
	for _, state := range []string{"Nevada", "California", "Nevada", "California", "Florida"} {
		want = append(want, hex.EncodeToString([]byte(state)))
	}
	expect(t, f, []int{0}, slices.Repeat(want, 2))

	sizes := map[*column.Vector]int{}
	err := eachBatch(f, []int{0}, func(batch *column.Batch) bool {
		dictionary := batch.Columns[0].Dict
		sizes[dictionary] = dictionary.Len()
		return dictionary.Len() == 3
	})
	if err != nil || len(sizes) != 2 {
		t.Errorf("want a new dictionary of 3 entries for each stripe, got %v and error %v", sizes, err)
	}

	got, err := f.Describe()
	diff := cmp.Diff(column.Description{Format: "ORC 0.12", Writer: "Trino 470", Fields: []column.Storage{
		{Type: "string", Encodings: []string{"DICTIONARY"}, Codecs: []string{"uncompressed"}, Bytes: 2 * (23 + 4 + 6)},
	}}, got)
	if err != nil || diff != "" {
		t.Error(err, diff)
	}
}
