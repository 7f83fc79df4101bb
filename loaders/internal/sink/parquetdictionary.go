package sink

import (
	"slices"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/keyset"
)

// A chunk's pages are dictionary-coded up to the one that passes one of these limits.
const (
	maxDictionaryBytes = 1 << 20
	maxEntryBytes      = 4 << 10
)

// parquetDictionary codes the strings of one chunk. Entries are in order of first
// use, so that the file depends on the rows alone.
type parquetDictionary struct {
	set     *keyset.Set
	numbers []uint32 // of the open page's values, in the set
	codes   []uint32 // plus one, by number
	entries []uint32 // numbers, by code
	view    column.Vector
}

func newParquetDictionary(t column.Type) *parquetDictionary {
	return &parquetDictionary{set: keyset.New([]column.Type{t})}
}

// add takes values that are not NULL, unless one is too long.
func (d *parquetDictionary) add(values *column.Vector) bool {
	if slices.ContainsFunc(values.Spans, func(s column.Span) bool { return s.End-s.Start > maxEntryBytes }) {
		return false
	}
	n := len(d.numbers)
	d.numbers = slices.Grow(d.numbers, values.Len())[:n+values.Len()]
	d.set.Add([]*column.Vector{values}, d.numbers[n:])
	return true
}

func (d *parquetDictionary) isFull() bool {
	return len(d.set.Columns[0].Data)+4*d.set.Len() > maxDictionaryBytes
}

// appendPage ends the open page, and appends its codes.
func (d *parquetDictionary) appendPage(dst []byte) []byte {
	d.codes = append(d.codes, make([]uint32, d.set.Len()-len(d.codes))...)
	page, codes := d.numbers, d.codes
	for i, number := range page {
		if codes[number] == 0 {
			d.entries = append(d.entries, number)
			codes[number] = uint32(len(d.entries))
		}
		page[i] = codes[number] - 1
	}
	d.numbers = page[:0]
	width := intcodec.Width(uint32(max(len(d.entries)-1, 1)))
	return intcodec.AppendHybrid(append(dst, byte(width)), page, width)
}

// takeBack ends the open page, and returns its values.
func (d *parquetDictionary) takeBack() *column.Vector {
	d.view.Select(d.set.Columns[0], d.numbers)
	d.numbers = d.numbers[:0]
	return &d.view
}

// values returns the entries.
func (d *parquetDictionary) values() *column.Vector {
	d.view.Select(d.set.Columns[0], d.entries)
	return &d.view
}

func (d *parquetDictionary) reset() {
	d.set.Reset()
	d.codes, d.entries = d.codes[:0], d.entries[:0]
}
