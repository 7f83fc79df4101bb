package orc

import (
	"bytes"
	"fmt"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// stringReader reads byte strings that lie end to end in a stream. Vectors
// borrow the stream's buffer.
type stringReader struct {
	lengths *lookahead[int64]
	data    *stream
	kind    streamKind
	padded  bool // CHAR values are filled up with spaces, which Hive and Doris drop
}

func (s stripe) stringReader(id int, data streamKind) *stringReader {
	return &stringReader{s.lengths(id), s.open(id, data), data, s.file.footer.types[id].kind == kindChar}
}

func (r *stringReader) fit(n int) (int, error) {
	lengths, err := r.lengths.peek(n)
	return fitting(lengths, column.BatchBytes), err
}

// fitting counts the leading sizes whose sum is within budget, but at least one.
func fitting(sizes []int64, budget uint64) int {
	for i, size := range sizes {
		if uint64(size) > budget {
			return max(i, 1)
		}
		budget -= uint64(size)
	}
	return len(sizes)
}

var errTooManyBytes = fmt.Errorf("a value, list or dictionary has more bytes than the limit of %d", maxHeldBytes)

func (r *stringReader) read(v *column.Vector, n int) error {
	lengths, err := r.lengths.take(n)
	if err != nil {
		return err
	}
	v.Spans = column.Resize(v.Spans, n)
	spans, end := v.Spans[:len(lengths)], uint32(0)
	for i, length := range lengths {
		if uint64(length) > uint64(maxHeldBytes-end) {
			return errTooManyBytes
		}
		spans[i] = column.Span{Start: end, End: end + uint32(length)}
		end += uint32(length)
	}
	if v.Data, err = r.data.take(int(end)); err != nil {
		return r.kind.blame(err)
	}
	if r.padded {
		for i := range spans {
			spans[i].End = spans[i].Start + uint32(len(bytes.TrimRight(v.Bytes(i), " ")))
		}
	}
	return nil
}

// dictionaryReader reads strings as codes into the stripe's dictionary.
type dictionaryReader struct {
	codes      *lookahead[int64]
	dictionary *column.Vector
	entries    int64 // not counting the one for NULL
	longest    int
}

func (s stripe) dictionaryReader(id int, t column.Type, hasNulls bool) (reader, error) {
	entries := s.footer.columns[id].dictionarySize
	if entries > maxDictionaryEntries {
		return nil, overLimit("the dictionary", entries, maxDictionaryEntries, "entries")
	}
	memory := s.vectors.next()
	memory.Reset(t)
	if err := s.stringReader(id, streamDictionary).read(memory, int(entries)); err != nil {
		return nil, err
	}
	if hasNulls {
		memory.AppendNull()
	}
	r := &dictionaryReader{
		codes:      s.integers.next().reset(s.intDecoder(id, streamData, unsigned)),
		dictionary: new(*memory), // results are cached by this pointer, so it must be new
		entries:    int64(entries),
	}
	for _, span := range memory.Spans {
		r.longest = max(r.longest, int(span.End-span.Start))
	}
	return r, nil
}

func (r *dictionaryReader) fit(n int) (int, error) {
	if int64(n)*int64(r.longest) <= column.BatchBytes {
		return n, nil
	}
	codes, err := r.checked(r.codes.peek(n))
	budget := column.BatchBytes
	for i, code := range codes {
		if budget -= len(r.dictionary.Bytes(int(code))); budget < 0 {
			return max(i, 1), nil
		}
	}
	return n, err
}

func (r *dictionaryReader) read(v *column.Vector, n int) error {
	codes, err := r.checked(r.codes.take(n))
	v.Dict, v.Codes = r.dictionary, column.Resize(v.Codes, len(codes))
	narrow(v.Codes, codes)
	return err
}

// narrow is unrolled because it runs for every row of a key column.
func narrow(dst []uint32, src []int64) {
	i := 0
	for ; i+8 <= len(src); i += 8 {
		d, s := dst[i:i+8:i+8], src[i:i+8:i+8]
		d[0], d[1], d[2], d[3] = uint32(s[0]), uint32(s[1]), uint32(s[2]), uint32(s[3])
		d[4], d[5], d[6], d[7] = uint32(s[4]), uint32(s[5]), uint32(s[6]), uint32(s[7])
	}
	for ; i < len(src); i++ {
		dst[i] = uint32(src[i])
	}
}

func (r *dictionaryReader) checked(codes []int64, err error) ([]int64, error) {
	if least, most := simd.MinMax(codes); len(codes) > 0 && (least < 0 || most >= r.entries) {
		return nil, fmt.Errorf("a code is outside the dictionary of %d entries", r.entries)
	}
	return codes, err
}
