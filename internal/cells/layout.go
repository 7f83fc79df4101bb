package cells

import (
	"math"
	"slices"
	"unsafe"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Field is the punctuation around one column's values in a line.
type Field struct {
	Before, After string
	// Null takes the place of Before, the value and After.
	Null string
}

// A chunk is copied whole even if less is wanted, which takes no call and no
// branch on the length. What comes next overwrites the excess.
type chunk [chunkSize]byte

const chunkSize = 16

// Layout joins columns of text into lines. It is for the use of one goroutine.
type Layout struct{ fields []field }

type field struct {
	before, after, null []byte // each with a chunk of spare capacity
	column.Vector
}

// NewLayout returns a layout with a field for each column.
func NewLayout(fields []Field) *Layout {
	roomy := func(s string) []byte { return slices.Grow([]byte(s), chunkSize) }
	l := new(Layout)
	for _, f := range fields {
		l.fields = append(l.fields, field{before: roomy(f.Before), after: roomy(f.After), null: roomy(f.Null)})
	}
	return l
}

// Join sets lines to one line for each row of texts, which are vectors of
// strings. Its Data holds the lines back to back and nothing else.
func (l *Layout) Join(lines *column.Vector, texts []*column.Vector) error {
	rows, room := texts[0].Len(), 0
	for i := range l.fields {
		f, data := &l.fields[i], texts[i].Data
		f.Vector = *texts[i]
		room += rows * max(len(f.before)+len(f.after), len(f.null))
		for _, span := range f.Spans[:rows] {
			room += len(data[span.Start:span.End]) // with a bounds check, on which join relies
		}
	}
	if uint64(room) > math.MaxUint32 {
		return ErrTooLong
	}
	lines.Reset(column.Type{Kind: column.Binary})
	lines.Data, lines.Spans = slices.Grow(lines.Data, room+chunkSize), column.Resize(lines.Spans, rows)
	lines.Data = lines.Data[:join(first(lines.Data), lines.Spans, l.fields)]
	return nil
}

// join writes the lines to out, which has room for them and a chunk, and returns their size.
func join(out unsafe.Pointer, lines []column.Span, fields []field) (end int) {
	for row := range lines {
		lines[row].Start = uint32(end)
		for i := range fields {
			f := &fields[i]
			if f.IsNull(row) {
				end = put(out, end, first(f.null), len(f.null))
				continue
			}
			if len(f.before) > 0 {
				end = put(out, end, first(f.before), len(f.before))
			}
			if span := f.Spans[row]; int(span.End)+chunkSize <= cap(f.Data) {
				end = put(out, end, unsafe.Add(first(f.Data), span.Start), int(span.End-span.Start))
			} else {
				for _, c := range f.Data[span.Start:span.End] {
					*(*byte)(unsafe.Add(out, end)) = c
					end++
				}
			}
			end = put(out, end, first(f.after), len(f.after))
		}
		lines[row].End = uint32(end)
	}
	return end
}

// put copies n bytes of text to out[at:] and returns their end. It reads and
// writes up to a chunk more.
func put(out unsafe.Pointer, at int, text unsafe.Pointer, n int) int {
	*(*chunk)(unsafe.Add(out, at)) = *(*chunk)(text)
	for i := chunkSize; i < n; i += chunkSize {
		*(*chunk)(unsafe.Add(out, at+i)) = *(*chunk)(unsafe.Add(text, i))
	}
	return at + n
}

func first(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }
