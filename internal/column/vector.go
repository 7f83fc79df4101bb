package column

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/doris-etl/doris-etl/internal/slab"
	"github.com/doris-etl/doris-etl/simd"
)

// Sizes that a producer of batches keeps to.
const (
	// BatchRows is the most rows in a batch: a few columns of it stay in cache.
	BatchRows = 4096
	// BatchBytes is the size of a column's values past which a batch ends early.
	BatchBytes = 4 << 20
	// MaxValueBytes is the longest single value.
	MaxValueBytes = 1 << 30
)

// Batch is some rows of a table. Its producer owns it and reuses its memory for
// the next one: a consumer neither changes it nor keeps it.
type Batch struct {
	Rows    int
	Columns []*Vector
}

// Span is the place of one value in [Vector.Data].
type Span struct{ Start, End uint32 }

// Vector is one column of a batch, in one of three forms.
//
// A flat vector has Words or else Data and Spans, according to its type. A NULL
// row holds zero or no bytes.
//
// A coded vector has Dict and Codes: row i is row Codes[i] of the flat vector
// Dict, and is NULL if that row is. What a Dict pointer refers to never changes
// while batches carry it, so results may be cached by that pointer.
//
// A list vector has Elements and Ends: row i holds the elements from Ends[i-1],
// or 0, up to Ends[i]. A NULL list holds none. Its Type is that of an element.
type Vector struct {
	Type Type

	Words []int64
	Data  []byte // may hold other bytes between the values
	Spans []Span
	Nulls []bool // may be empty if no row is NULL

	Dict  *Vector
	Codes []uint32

	Elements *Vector
	Ends     []uint32
}

// NewVectors returns an empty vector of each type.
func NewVectors(types []Type) []*Vector {
	vectors := make([]*Vector, len(types))
	for i, t := range types {
		vectors[i] = &Vector{Type: t}
	}
	return vectors
}

// Size returns the bytes of memory that a flat vector holds.
func (v *Vector) Size() int64 {
	return int64(8*cap(v.Words) + cap(v.Data) + 8*cap(v.Spans) + cap(v.Nulls))
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	switch {
	case v.Dict != nil:
		return len(v.Codes)
	case v.Elements != nil:
		return len(v.Ends)
	case v.Type.IsBytes():
		return len(v.Spans)
	}
	return len(v.Words)
}

// Reset makes v an empty flat vector of type t and keeps its memory.
func (v *Vector) Reset(t Type) {
	*v = Vector{Type: t, Words: v.Words[:0], Data: v.Data[:0], Spans: v.Spans[:0], Nulls: v.Nulls[:0], Codes: v.Codes[:0]}
}

// IsNull reports whether row i of a flat vector is NULL.
func (v *Vector) IsNull(i int) bool { return len(v.Nulls) > 0 && v.Nulls[i] }

// Bytes returns row i of a flat vector of byte strings.
func (v *Vector) Bytes(i int) []byte {
	s := v.Spans[i]
	return v.Data[s.Start:s.End:s.End]
}

// Bits returns Words as unsigned numbers, in the same memory.
func (v *Vector) Bits() []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(v.Words))), len(v.Words))
}

// Float returns row i of a flat vector of floats.
func (v *Vector) Float(i int) float64 { return math.Float64frombits(uint64(v.Words[i])) }

// Unscaled returns row i of a flat vector of decimals or integers.
func (v *Vector) Unscaled(i int) Int128 {
	switch {
	case v.Type.IsBytes():
		if v.IsNull(i) {
			return Int128{}
		}
		return ReadInt128(v.Bytes(i))
	case v.Type.Kind == Uint64:
		return Int128{Lo: uint64(v.Words[i])}
	}
	return Int128Of(v.Words[i])
}

// Compare orders rows x and y of a flat vector as SQL does, with NULL first.
func (v *Vector) Compare(x, y int) int {
	switch {
	case v.IsNull(x) || v.IsNull(y):
		return cmp.Compare(BoolWord(v.IsNull(y)), BoolWord(v.IsNull(x)))
	case v.Type.Kind >= String:
		return bytes.Compare(v.Bytes(x), v.Bytes(y))
	case v.Type.IsFloat():
		return cmp.Compare(v.Float(x), v.Float(y))
	}
	return v.Unscaled(x).Compare(v.Unscaled(y))
}

// AppendWord adds a row.
func (v *Vector) AppendWord(w int64) {
	v.Words = append(v.Words, w)
	v.markValid()
}

// AppendUnscaled adds a row to a vector of decimals or 64-bit integers, and
// reports false instead if x is outside their range.
func (v *Vector) AppendUnscaled(x Int128) bool {
	word, fits := x.Int64()
	switch v.Type.Kind {
	case Uint64:
		fits = x.Hi == 0
	case Decimal:
		fits = x.HasAtMost(int(v.Type.Precision))
	}
	if fits && v.Type.IsBytes() {
		v.EndBytes(x.Append(v.Data))
	} else if fits {
		v.AppendWord(word)
	}
	return fits
}

// AppendBytes adds a row that holds a copy of b.
func (v *Vector) AppendBytes(b []byte) { v.EndBytes(append(v.Data, b...)) }

// EndBytes adds a row whose value the caller has appended to v.Data, giving data.
func (v *Vector) EndBytes(data []byte) {
	v.Spans = append(v.Spans, Span{uint32(len(v.Data)), uint32(len(data))})
	v.Data = data
	v.markValid()
}

// AppendNull adds a NULL row.
func (v *Vector) AppendNull() {
	v.Nulls = append(padded(v.Nulls, v.Len()), true)
	if v.Type.IsBytes() {
		v.Spans = append(v.Spans, Span{})
	} else {
		v.Words = append(v.Words, 0)
	}
}

func (v *Vector) markValid() {
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
}

// Flat returns the rows of a flat or coded vector as a flat one: v itself, or
// scratch, which then shares the Data of v's dictionary.
func (v *Vector) Flat(scratch *Vector) *Vector {
	if v.Dict == nil {
		return v
	}
	scratch.Select(v.Dict, v.Codes)
	return scratch
}

// Select makes v the given rows of the flat or coded vector from. It shares
// from's Data or Dict, so v must not be appended to.
func (v *Vector) Select(from *Vector, rows []uint32) {
	v.Reset(from.Type)
	switch {
	case from.Dict != nil:
		v.Dict, v.Codes = from.Dict, Resize(v.Codes, len(rows))
		gatherWords(v.Codes, from.Codes, rows)
		return
	case from.Type.IsBytes():
		v.Data, v.Spans = from.Data, Resize(v.Spans, len(rows))
		gatherWords(spanWords(v.Spans), spanWords(from.Spans), rows)
	default:
		v.Words = Resize(v.Words, len(rows))
		gatherWords(v.Words, from.Words, rows)
	}
	if len(from.Nulls) > 0 {
		if v.Nulls = gather(v.Nulls, from.Nulls, rows); !slices.Contains(v.Nulls, true) {
			v.Nulls = v.Nulls[:0]
		}
	}
}

// Spread makes v the rows of the flat or coded vector dense, with a NULL put in
// wherever nulls says so: files store nothing for a NULL. It shares the Data or the
// Dict of dense, and that Dict must have NULL as its last entry.
func (v *Vector) Spread(dense *Vector, nulls []bool) {
	v.Reset(dense.Type)
	switch {
	case dense.Dict != nil:
		v.Dict, v.Codes = dense.Dict, Resize(v.Codes, len(nulls))
		simd.Spread(v.Codes, dense.Codes, nulls, uint32(dense.Dict.Len()-1))
		return
	case dense.Type.IsBytes():
		v.Data, v.Spans = dense.Data, Resize(v.Spans, len(nulls))
		simd.Spread(spanWords(v.Spans), spanWords(dense.Spans), nulls, 0)
	default:
		v.Words = Resize(v.Words, len(nulls))
		simd.Spread(v.Words, dense.Words, nulls, 0)
	}
	v.Nulls = append(v.Nulls, nulls...)
}

// Dense is the inverse of [Vector.Spread] for a flat vector: it returns v itself, or scratch
// with the rows that are not NULL, which then shares v's Data.
func (v *Vector) Dense(scratch *Vector) *Vector {
	if len(v.Nulls) == 0 {
		return v
	}
	if scratch.Reset(v.Type); v.Type.IsBytes() {
		spans := Resize(scratch.Spans, len(v.Spans))
		scratch.Data, scratch.Spans = v.Data, spans[:len(simd.Squeeze(spanWords(spans), spanWords(v.Spans), v.Nulls))]
	} else {
		scratch.Words = simd.Squeeze(Resize(scratch.Words, len(v.Words)), v.Words, v.Nulls)
	}
	return scratch
}

// Slice makes v the rows from start up to end of the flat vector from, in the
// same memory.
func (v *Vector) Slice(from *Vector, start, end int) {
	*v = Vector{Type: from.Type, Data: from.Data}
	if from.Type.IsBytes() {
		v.Spans = from.Spans[start:end]
	} else {
		v.Words = from.Words[start:end]
	}
	if len(from.Nulls) > 0 {
		v.Nulls = from.Nulls[start:end]
	}
}

// Append adds a copy of each row of the flat vector from.
func (v *Vector) Append(from *Vector) {
	before := v.Len()
	v.Words = append(slab.Grow(v.Words, len(from.Words)), from.Words...)
	v.Spans = slab.Grow(v.Spans, len(from.Spans))
	end := uint32(len(v.Data))
	for _, s := range from.Spans {
		v.Spans = append(v.Spans, Span{end, end + s.End - s.Start})
		end += s.End - s.Start
	}
	v.Data = from.AppendValues(slab.Grow(v.Data, int(end)-len(v.Data)))
	if len(v.Nulls)+len(from.Nulls) > 0 {
		v.Nulls = padded(append(padded(v.Nulls, before), from.Nulls...), v.Len())
	}
}

// Scatter makes row places[i] a copy of row i of the flat vector from. An empty v
// first gets so many rows, which hold anything until they are set.
func (v *Vector) Scatter(from *Vector, places []uint32, rows int) {
	if from.Type.IsBytes() {
		spans, end := Resize(v.Spans, rows), uint32(len(v.Data))
		for i, s := range from.Spans {
			spans[places[i]] = Span{end, end + s.End - s.Start}
			end += s.End - s.Start
		}
		v.Spans, v.Data = spans, from.AppendValues(slab.Grow(v.Data, int(end)-len(v.Data)))
	} else {
		v.Words = Resize(v.Words, rows)
		scatter(v.Words, from.Words, places)
	}
	switch {
	case len(from.Nulls) > 0:
		v.Nulls = padded(v.Nulls, rows)
		scatter(v.Nulls, from.Nulls, places)
	case len(v.Nulls) > 0:
		for _, at := range places[:from.Len()] {
			v.Nulls[at] = false
		}
	}
}

// AppendValues appends to dst the bytes of all rows of a flat vector.
func (v *Vector) AppendValues(dst []byte) []byte {
	for _, s := range v.Spans {
		dst = AppendSpan(dst, v.Data, s)
	}
	return dst
}

// AppendSpan appends a part of data, and may overwrite some of dst's spare room. A
// short part is copied with what follows it, which takes no call and no branch on
// its length.
func AppendSpan(dst, data []byte, s Span) []byte {
	type half = [16]byte
	from, to := data[s.Start:], dst[len(dst):cap(dst)]
	n := int(s.End - s.Start)
	if n > 32 || len(from) < 32 || len(to) < 32 {
		return append(dst, from[:n]...)
	}
	*(*half)(to), *(*half)(to[16:]) = half(from), half(from[16:])
	return dst[:len(dst)+n]
}

// BoolWord returns 1 for true and 0 for false.
func BoolWord(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// Resize returns s with length n, reusing its memory. The content is arbitrary.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// AsBytes returns the memory of s.
func AsBytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
}

func padded(nulls []bool, n int) []bool { return append(nulls, make([]bool, n-len(nulls))...) }

func spanWords(spans []Span) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(spans))), len(spans))
}

func gatherWords[T simd.Word](dst, src []T, rows []uint32) {
	if simd.Gather(dst, src, rows) < len(rows) {
		panic("column: a selected row is out of range")
	}
}

func scatter[T any](dst, src []T, places []uint32) {
	for i, at := range places[:len(src)] {
		dst[at] = src[i]
	}
}

func gather[T any](dst, src []T, rows []uint32) []T {
	dst = Resize(dst, len(rows))
	for i, row := range rows {
		dst[i] = src[row]
	}
	return dst
}
