package dictionary

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/internal/cells"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// MaxKeyBytes is the length of the longest key.
const MaxKeyBytes = 4096

// partitions is the number of values of a key hash's first byte, by which both
// stored keys and a job's keys are divided.
const partitions = 256

var (
	keyType = column.Type{Kind: column.String}
	idType  = column.Type{Kind: column.Int64}
)

// hashKeys computes the hash that orders stored keys and new ids. It must never change.
func hashKeys(dst []uint64, keys *column.Vector) []uint64 {
	dst = column.Resize(dst, len(keys.Spans))
	simd.HashStrings(simd.Murmur{Variant: simd.Murmur2x64, Seed: 0x64696374}, dst, keys.Data, keys.Spans)
	return dst
}

func partitionOf(hash uint64) uint8 { return uint8(hash >> 56) }

// isKeyType reports whether values of type t can be keys: strings, and whole
// numbers, each of which is the same key as its decimal text.
func isKeyType(t column.Type) bool {
	return t.IsText() || t.IsInteger() || t.Kind == column.Decimal && t.Scale == 0 || t.Kind == column.Null
}

// LongKeyError is about a key that is longer than [MaxKeyBytes].
type LongKeyError struct {
	Row   int // in the vector, from zero
	Bytes int
}

func (e *LongKeyError) Error() string {
	return fmt.Sprintf("a dictionary's key has at most %d bytes, and this one has %d", MaxKeyBytes, e.Bytes)
}

// keyTexts is scratch space for turning values into keys.
type keyTexts struct{ flat, text column.Vector }

// of returns the rows of a flat or coded vector as a flat one of byte strings.
func (k *keyTexts) of(v *column.Vector) (*column.Vector, error) {
	if !isKeyType(v.Type) {
		return nil, fmt.Errorf("a dictionary's keys are strings or integers, not %s", v.Type)
	}
	if v = v.Flat(&k.flat); !v.Type.IsText() {
		cells.Format(&k.text, v)
		return &k.text, nil
	}
	for row, s := range v.Spans {
		if s.End-s.Start > MaxKeyBytes {
			return nil, &LongKeyError{row, int(s.End - s.Start)}
		}
	}
	return v, nil
}

// A record is a key after its length. Keys that wait in memory or in a temporary
// file are runs of records.
const recordHeader = 2

func appendRecord(records, key []byte) []byte {
	return append(binary.LittleEndian.AppendUint16(records, uint16(len(key))), key...)
}

// viewRecords makes keys the keys of some records, in the same memory.
func viewRecords(keys *column.Vector, records []byte) {
	spans := keys.Spans[:0]
	for at := 0; at < len(records); {
		start := at + recordHeader
		at = start + int(binary.LittleEndian.Uint16(records[at:]))
		spans = append(spans, column.Span{Start: uint32(start), End: uint32(at)})
	}
	keys.Type, keys.Data, keys.Spans = keyType, records, spans
}

// sorter puts keys of one partition in stored order: by hash, and then by bytes.
type sorter struct{ packed, spare []uint64 }

func (s *sorter) sort(rows []uint32, keys *column.Vector, hashes []uint64) {
	s.packed, s.spare = column.Resize(s.packed, len(rows)), column.Resize(s.spare, len(rows))
	for i, row := range rows {
		s.packed[i] = hashes[row]>>24<<32 | uint64(row) // the 32 bits after the partition's
	}
	sorted := simd.SortDistinct(s.packed, s.spare)
	for start, end := 0, 0; start < len(sorted); start = end {
		for ; end < len(sorted) && sorted[end]>>32 == sorted[start]>>32; end++ {
			rows[end] = uint32(sorted[end])
		}
		if end-start > 1 {
			slices.SortFunc(rows[start:end], func(x, y uint32) int {
				return cmp.Or(cmp.Compare(hashes[x], hashes[y]), bytes.Compare(keys.Bytes(int(x)), keys.Bytes(int(y))))
			})
		}
	}
}
