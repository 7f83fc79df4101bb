package orc

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
)

func TestBadFilesAreRefusedCheaply(t *testing.T) {
	one := func(k kind, s streams) testFile { return oneColumn(testType{kind: k}, 1, testColumn{streams: s}) }
	edited := func(edit func(*testFile)) testFile {
		f := one(kindLong, streams{streamData: signedV1(1)})
		edit(&f)
		return f
	}
	script := func(m message) testFile { return edited(func(f *testFile) { f.extraPostscript = m }) }
	footer := func(m message) testFile { return edited(func(f *testFile) { f.extraFooter = m }) }
	stripeFooter := func(m message) testFile { return edited(func(f *testFile) { f.stripes[0].extra = m }) }
	dictionary := func(size int, code int64) testFile {
		return oneColumn(testType{kind: kindString}, 1, testColumn{encodingDictionary, size, streams{
			streamData: unsignedV1(code), streamLength: unsignedV1(1), streamDictionary: []byte("x"),
		}})
	}
	list := func(length int64) testFile {
		f := oneColumn(nested(kindList, testType{kind: kindLong}), 1, testColumn{streams: streams{streamLength: unsignedV1(length)}})
		f.stripes[0].columns = append(f.stripes[0].columns, testColumn{})
		return f
	}
	decimal := func(data []byte, scale int64) testFile {
		return oneColumn(testType{kind: kindDecimal, precision: 2}, 1, testColumn{streams: streams{streamData: data, streamSecondary: signedV1(scale)}})
	}
	zoned := func(zone string) testFile {
		f := one(kindTimestamp, nil)
		f.stripes[0].extra = message{}.bytes(3, []byte(zone))
		return f
	}
	deep := testType{}
	for range maxDepth + 1 {
		deep = nested(kindStruct, deep)
	}

	for _, c := range []struct {
		want string
		file testFile
	}{
		{"version 1.9999 is not supported", script(message{}.integer(4, 1).integer(4, 9999))},
		{"compression kind 7", script(message{}.integer(2, 7))},
		{"a compression chunk has 1073741824 bytes", script(message{}.integer(2, 1).integer(3, 1<<30))},
		{"chunk is longer than its stream", script(message{}.integer(2, 1))},
		{"malformed", footer(message{0xff})},
		{"do not add up", footer(message{}.integer(6, 2))},
		{"stripe 1 overlaps", footer(message{}.bytes(3, integers(3, 0, 1)))},
		{"stripe 0 reaches past", testFile{extraFooter: message{}.bytes(3, integers(3, math.MaxUint64, 1))}},
		{"stripe 0 has 4294967296 rows", edited(func(f *testFile) { f.stripes[0].rows = 1 << 32 })},
		{"not a well-formed tree", footer(message{}.bytes(4, nil))},
		{"not a well-formed tree", testFile{schema: nested(kindList)}},
		{"nested deeper than the limit", testFile{schema: deep}},
		{"footer of stripe 0: it has 3 encodings for 2 columns", stripeFooter(message{}.bytes(2, nil))},
		{"longer than the stripe", stripeFooter(message{}.bytes(1, integers(1, 1, 1<<40)))},
		{"column 9, which the schema lacks", stripeFooter(message{}.bytes(1, integers(1, 9, 0)))},
		{`column "a" cannot be read: it is a map`, one(kindMap, nil)},
		{"DICTIONARY is not an encoding of bigint", edited(func(f *testFile) { f.stripes[0].columns[1].encoding = encodingDictionary })},
		{`column "a", stripe 0: DATA stream: RLEv1`, one(kindLong, nil)},
		{"PRESENT stream", one(kindLong, streams{streamPresent: {0xfe}})},
		{"DATA stream: it ends before", one(kindDouble, streams{streamData: {1, 2, 3}})},
		{"do not fit the type SMALLINT", one(kindShort, streams{streamData: signedV1(1 << 15)})},
		{"do not fit the type DATE", one(kindDate, streams{streamData: signedV1(-1<<31 - 1)})},
		{"more bytes than the limit", one(kindString, streams{streamLength: unsignedV1(-1)})},
		{"DATA stream: it ends before", one(kindString, streams{streamLength: unsignedV1(maxHeldBytes)})},
		{"outside the dictionary", dictionary(1, 1)},
		{"outside the dictionary", dictionary(1, 1<<32)},
		{"outside the dictionary", dictionary(1, math.MinInt64)},
		{"LENGTH stream", dictionary(maxDictionaryEntries, 0)},
		{"the dictionary has 67108865 entries", dictionary(maxDictionaryEntries+1, 0)},
		{"DATA stream", list(maxListElements)},
		{"more elements than the limit", list(maxListElements + 1)},
		{"does not fit the type DECIMAL(2,0)", decimal(appendBigVarint(nil, "-100"), 0)},
		{"does not fit the type DECIMAL(2,0)", decimal(appendBigVarint(nil, "1"), math.MinInt64)},
		{"longer than 128 bits", decimal(appendBigVarint(nil, strings.Repeat("9", 39)), 38)},
		{"decimal is cut short", decimal([]byte{0x80}, 0)},
		{"out of range", one(kindTimestamp, streams{streamData: signedV1(1 << 50), streamSecondary: unsignedV1(0)})},
		{"out of range", one(kindTimestamp, streams{streamData: signedV1(0), streamSecondary: unsignedV1(10<<3 | 7)})},
		{`time zone "Mars/Olympus" is unknown`, zoned("Mars/Olympus")},
		{`time zone "Local" is unknown`, zoned("Local")},
	} {
		data := c.file.encode()
		var err error
		allocated := allocatedBy(func() {
			var f *File
			if f, err = openBytes(data); err == nil {
				_, err = readAll(f, []int{0})
			}
		})
		if err == nil || !strings.Contains(err.Error(), c.want) || allocated > 1<<20 {
			t.Errorf("got %v after allocating %d bytes, want %q", err, allocated, c.want)
		}
	}
}

func TestFooterLimits(t *testing.T) {
	for want, file := range map[string]testFile{
		"more columns than the limit": {extraFooter: slices.Repeat(message{}.bytes(4, nil), maxColumns)},
		"more stripes than the limit": {extraFooter: slices.Repeat(message{}.bytes(3, nil), maxStripes+1)},
		"expands past the limit":      {codec: 2, chunkBytes: 1 << 20, extraFooter: make(message, maxFooterBytes)},
	} {
		if _, err := openBytes(file.encode()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCutAndForeignFilesSaySo(t *testing.T) {
	for seed := range uint64(14) {
		file, _ := randomFile(seed, 100)
		data := file.encode()
		for size := range data {
			if _, err := openBytes(data[:size]); err == nil || !strings.Contains(err.Error(), "cut short") {
				t.Fatalf("seed %d, %d of %d bytes: %v", seed, size, len(data), err)
			}
		}
	}
	for _, text := range []string{"", "PAR1\x00\x00\x00\x00PAR1", "day,page\n1,2\n"} {
		if _, err := openBytes([]byte(text)); err == nil || !strings.Contains(err.Error(), "not an ORC file") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// failingReader fails once, after some reads.
type failingReader struct {
	io.ReaderAt
	left int
}

var errDisk = errors.New("the disk failed")

func (r *failingReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.left--; r.left == -1 {
		return 0, errDisk
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func TestEveryReadErrorIsReported(t *testing.T) {
	files := [][]byte{events(200_000, 0), events(200_000, 2)}
	for seed := range uint64(30) {
		file, _ := randomFile(seed, 100)
		files = append(files, file.encode())
	}
	for i, data := range files {
		for reads, failed := 0, true; failed; reads++ {
			r := &failingReader{bytes.NewReader(data), reads}
			f, err := Open(r, int64(len(data)))
			if err == nil {
				err = eachBatch(f, readableFields(f), func(*column.Batch) bool { return true })
			}
			if failed = r.left < 0; failed != errors.Is(err, errDisk) {
				t.Fatalf("file %d, failure of read %d: %v", i, reads, err)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for seed := range uint64(60) {
		file, _ := randomFile(seed, 20)
		if seed >= 2*uint64(len(compressors)) {
			file.codec = 0 // so that most mutations reach the decoders
		}
		for i := range file.stripes {
			file.stripes[i].extra = message{}.bytes(3, []byte("PST"))
		}
		file.extraFooter = message{}.integer(11, seed%3)
		f.Add(file.encode())
	}
	for _, e := range statisticsExamples() {
		f.Add(e.file().encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := openBytes(data)
		if err != nil {
			return
		}
		_, _ = file.Describe()
		_, _ = file.Ranges(readableFields(file))
		for part := range file.Parts() {
			file.Forecast(part, readableFields(file))
		}
		budget := 20 // a few bytes can hold millions of rows
		for _, field := range readableFields(file) {
			_ = eachBatch(file, []int{field}, func(batch *column.Batch) bool {
				if err := checkShape(batch); err != nil {
					t.Fatal(err)
				}
				for row := range batch.Rows {
					show(batch.Columns[0], row)
				}
				budget--
				return budget > 0
			})
		}
	})
}
