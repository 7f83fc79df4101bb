package orc

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

// events is one stripe of page views: a day, a coded page and a user id.
func events(rows int, codec uint64) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	days, pages, users := make([]int64, rows), make([]string, rows), make([]int64, rows)
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint("/p/", i)
	}
	for i := range rows {
		days[i], pages[i], users[i] = int64(20_000+2*i/rows), names[random.IntN(1+random.IntN(len(names)))], random.Int64N(20e6)
	}
	columns := make([]testColumn, 4)
	for i := range columns {
		columns[i] = testColumn{encoding: encodingDirectV2, streams: streams{}}
	}
	columns[1].put(streamData, days, signed)
	columns[2].putStrings(pages, true)
	columns[3].put(streamData, users, signed)
	return testFile{
		schema:  nested(kindStruct, testType{kind: kindDate}, testType{kind: kindString}, testType{kind: kindLong}),
		stripes: []testStripe{{rows: rows, columns: columns}},
		codec:   codec, chunkBytes: 64 << 10,
	}.encode()
}

type countingReader struct {
	io.ReaderAt
	total, largest int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.total, r.largest = r.total+len(p), max(r.largest, len(p))
	return r.ReaderAt.ReadAt(p, offset)
}

func TestScanReadsOnlyItsFieldsInPieces(t *testing.T) {
	const rows, stripeFooterBytes = 500_000, 100
	data := events(rows, 2)
	r := &countingReader{ReaderAt: bytes.NewReader(data)}
	f, err := Open(r, int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	description, err := f.Describe()
	if err != nil {
		t.Fatal(err)
	}
	for _, fields := range [][]int{{}, {0}, {1}, {2, 0}} {
		allowed, seen := stripeFooterBytes*min(len(fields), 1), 0
		for _, i := range fields {
			allowed += int(description.Fields[i].Bytes)
		}
		r.total = 0
		err := eachBatch(f, fields, func(batch *column.Batch) bool { seen += batch.Rows; return true })
		if err != nil || seen != rows || r.total > allowed || r.largest > readBytes {
			t.Errorf("fields %v: %d rows from %d bytes (%d at once), want at most %d; error %v", fields, seen, r.total, r.largest, allowed, err)
		}
	}
}

func TestSteadyScanDoesNotAllocate(t *testing.T) {
	const rows = 16 * column.BatchRows
	for _, kind := range scalarKinds {
		g := generator{Rand: rand.New(rand.NewPCG(uint64(kind), 1))}
		schema := nested(kindStruct, nested(kindList, testType{kind: kind, precision: 20}))
		g.column(schema, rows)
		file := testFile{schema: schema, stripes: []testStripe{{rows: rows, columns: g.columns}}}
		checkSteady(t, kinds[kind].name, mustOpen(t, file.encode()))
	}
	checkSteady(t, "events", mustOpen(t, events(rows, 2)))
}

func checkSteady(t *testing.T, name string, f *File) {
	t.Helper()
	s, err := f.Scan(0, readableFields(f))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	// The average is rounded down, which forgives a buffer that is still growing.
	allocations := testing.AllocsPerRun(15, func() {
		if _, err := s.Next(); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("%s: %v allocations for each batch", name, allocations)
	}
}

func TestLargeValuesEndABatchEarly(t *testing.T) {
	const size = column.BatchBytes / 3
	values := []string{"a", strings.Repeat("b", 4*size), "", strings.Repeat("c", size), strings.Repeat("d", size), "e"}
	values = append(values, values[3], values[4], "f", "g")
	var text []string
	for _, value := range values {
		text = append(text, hex.EncodeToString([]byte(value)))
	}
	withNulls := slices.Insert(slices.Insert(slices.Clone(text), 7, "NULL"), 1, "NULL")
	var present []bool
	for _, value := range withNulls {
		present = append(present, value != "NULL")
	}
	var pairs []string
	for pair := range slices.Chunk(withNulls, 2) {
		pairs = append(pairs, "["+strings.Join(pair, " ")+"]")
	}

	for _, coded := range []bool{false, true} {
		c := testColumn{streams: streams{streamPresent: intcodec.AppendBoolRLE(nil, present)}}
		c.putStrings(values, coded)
		f := mustOpen(t, oneColumn(testType{kind: kindString}, len(present), c).encode())
		expect(t, f, []int{0}, withNulls)
		expectBatchRows(t, f, 2, 1, 6, 3) // the third has exactly BatchBytes

		lists := testColumn{streams: streams{streamLength: unsignedV1(2, 2, 2, 2, 2, 2)}}
		file := oneColumn(nested(kindList, testType{kind: kindString}), len(pairs), lists)
		file.stripes[0].columns = append(file.stripes[0].columns, c)
		f = mustOpen(t, file.encode())
		expect(t, f, []int{0}, pairs)
		expectBatchRows(t, f, 1, 1, 2, 2)
	}
}

func TestLongListsEndABatchEarly(t *testing.T) {
	lengths := unsignedV1(batchElements/2, batchElements/2, 1, 2*batchElements, 0, 1)
	file := oneColumn(nested(kindList, testType{kind: kindLong}), 6, testColumn{streams: streams{streamLength: lengths}})
	elements := testColumn{streams: streams{streamData: signedV1(make([]int64, 3*batchElements+2)...)}}
	file.stripes[0].columns = append(file.stripes[0].columns, elements)
	expectBatchRows(t, mustOpen(t, file.encode()), 2, 1, 1, 2)
}

func expectBatchRows(t *testing.T, f *File, want ...int) {
	t.Helper()
	var got []int
	err := eachBatch(f, []int{0}, func(batch *column.Batch) bool { got = append(got, batch.Rows); return true })
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("batches of %v rows, want %v; error %v", got, want, err)
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func BenchmarkScanEvents(b *testing.B) {
	const rows = 1 << 20
	for codec, name := range map[uint64]string{0: "none", 1: "zlib", 2: "snappy", 5: "zstd"} {
		b.Run(name, func(b *testing.B) {
			f := mustOpen(b, events(rows, codec))
			b.ReportAllocs()
			for b.Loop() {
				if err := eachBatch(f, []int{0, 1, 2}, func(*column.Batch) bool { return true }); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
