package orc

import (
	"fmt"

	"github.com/doris-etl/doris-etl/internal/column"
)

// batchElements is the number of list elements past which a batch ends early.
const batchElements = column.BatchBytes / column.Int128Size

var errLongList = fmt.Errorf("a list has more elements than the limit of %d", maxListElements)

type listReader struct {
	lengths  *lookahead[int64]
	elements reader
	vector   *column.Vector // of the elements
	ends     *[column.BatchRows]uint32
}

func (r *listReader) fit(n int) (int, error) {
	lengths, err := r.lengths.peek(n)
	if err != nil {
		return 0, err
	}
	if lengths = lengths[:fitting(lengths, batchElements)]; len(lengths) <= 1 {
		return len(lengths), nil
	}
	total := 0
	for _, length := range lengths {
		total += int(length)
	}
	total, err = r.elements.fit(total)
	return fitting(lengths, uint64(total)), err
}

func (r *listReader) read(v *column.Vector, n int) error {
	lengths, err := r.lengths.take(n)
	if err != nil {
		return err
	}
	var end uint32
	for i, length := range lengths {
		if uint64(length) > uint64(maxListElements-end) {
			return errLongList
		}
		end += uint32(length)
		r.ends[i] = end
	}
	v.Elements, v.Ends = r.vector, r.ends[:n]
	r.vector.Reset(v.Type)
	return r.elements.read(r.vector, int(end))
}
