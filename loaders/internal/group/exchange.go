package group

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/loaders/internal/keyset"
)

// One aggregation can be shared between processes. Each of them collects some rows and
// hands on its groups unfinished, and others each collect some partitions of all those.
// What comes from another process is checked first, since the rest of this package and
// of a job trusts its vectors.

var stateType = column.Type{Kind: column.Binary}

func (c *Config) stateTypes() []column.Type {
	return slices.Concat(c.Keys, slices.Repeat([]column.Type{stateType}, len(c.Aggregates)))
}

// LeaveUnfinished has the mergers that are made from now on give each aggregate's state
// in place of its result, for [Collector.Restore].
func (a *Aggregation) LeaveUnfinished() { a.config.unfinished = true }

// StateTypes returns the types in a batch of unfinished groups.
func (a *Aggregation) StateTypes() []column.Type { return a.config.stateTypes() }

// PartitionOf returns the partition of a batch that a merger gave. It may be called concurrently.
func (a *Aggregation) PartitionOf(b *column.Batch) int {
	first := new(views).selected(b.Columns[:len(a.config.Keys)], []uint32{0})
	return int(partitionOf(new(keyset.Hasher).Hash(first, 1)[0], 0))
}

// Restore takes a batch of unfinished groups. If it refuses one, the error wraps [ErrDamaged].
func (c *Collector) Restore(b *column.Batch) error {
	for i, aggregate := range c.config.Aggregates {
		states := b.Columns[len(c.config.Keys)+i]
		for row := range b.Rows {
			if err := c.checkState(i, aggregate, states.Bytes(row)); err != nil {
				return fmt.Errorf("%w: %w", ErrDamaged, aggregate.Explain(err))
			}
		}
	}
	return c.restore(b)
}

func (c *Collector) restore(b *column.Batch) error {
	keys := len(c.config.Keys)
	if err := c.table.restore(b.Columns[:keys], b.Columns[keys:], b.Rows); err != nil {
		return err
	}
	return c.keepToBudget()
}

// ErrDamaged means that some bytes are not what any process would have written.
var ErrDamaged = errors.New("it is damaged")

var errBadState = errors.New("a state has the wrong form")

func (c *Collector) checkState(i int, aggregate expr.Aggregate, state []byte) error {
	switch a := c.table.accumulators[i].(type) {
	case *unions:
		if aggregate.Func == expr.BitmapUnion && len(state) > 0 && state[0] == flagIDs {
			return c.shop.bitmap.checkIDs(state[1:])
		}
		return checkValue(aggregate.Result, state)
	case *folds:
		if len(state) == 0 {
			return nil
		}
		return checkValue(aggregate.Result, state[1:])
	case *floatSums:
		const topPlace = 0x7fe/64 + 1
		var sum [1]floatSum
		if copy(column.AsBytes(sum[:]), state); sum[0].top < 0 || sum[0].top > topPlace {
			return errBadState
		}
		return a.checkSize(state)
	default:
		return a.(interface{ checkSize([]byte) error }).checkSize(state)
	}
}

func (*plain[S]) checkSize(state []byte) error {
	if len(state) != int(unsafe.Sizeof(*new(S))) {
		return errBadState
	}
	return nil
}

func (b *bitmapSketch) checkIDs(packed []byte) (err error) {
	if len(packed) < 4 {
		return errBadState
	}
	count := int(min(binary.LittleEndian.Uint32(packed), column.MaxValueBytes/sparseIDBytes))
	b.ids.Words, _, err = b.decoder.Append(b.ids.Words[:0], packed[4:], count)
	if err == nil && len(b.ids.Words) != int(binary.LittleEndian.Uint32(packed)) {
		return errBadState
	}
	return err
}

func checkValue(t column.Type, value []byte) (err error) {
	switch {
	case t.Kind == column.Bitmap:
		_, err = dorisformat.BitmapCount(value)
	case t.Kind == column.HLL:
		_, err = dorisformat.HLLCardinality(value)
	case t.Kind == column.Decimal && len(value) != int(unsafe.Sizeof(column.Int128{})):
		err = errors.New("a decimal has the wrong size")
	}
	return err
}

// Codec turns batches of flat vectors into bytes for another process, and back. It is
// for the use of one goroutine, and each result is valid until its next call.
type Codec struct {
	framer framer
	batch  column.Batch
}

// NewCodec returns a codec that decodes batches with the given types.
func NewCodec(types []column.Type) *Codec {
	return &Codec{batch: column.Batch{Columns: column.NewVectors(types)}}
}

// Encode takes up to [column.BatchRows] rows.
func (c *Codec) Encode(b *column.Batch) []byte { return c.framer.encode(rowFrame, b) }

// Decode checks and returns a batch, which shares the frame's memory. An error wraps [ErrDamaged].
func (c *Codec) Decode(frame []byte) (*column.Batch, error) {
	err := c.DecodeTrusted(&c.batch, frame)
	for _, v := range c.batch.Columns {
		if err == nil {
			err = checkVector(v)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return &c.batch, nil
}

// DecodeTrusted decodes a frame that this process made into vectors that have its types.
func (c *Codec) DecodeTrusted(b *column.Batch, frame []byte) error {
	if len(frame) < frameHeaderSize {
		return errFrameSize
	}
	rows := binary.LittleEndian.Uint32(frame[1:])
	if b.Rows = int(rows); rows == 0 || rows > column.BatchRows {
		return errFrameSize
	}
	return c.framer.readColumns(b, frame[frameHeaderSize:])
}

func checkVector(v *column.Vector) error {
	for row, null := range v.Nulls {
		if null && (v.Type.IsBytes() && len(v.Bytes(row)) > 0 || !v.Type.IsBytes() && v.Words[row] != 0) {
			return errors.New("a NULL has a value")
		}
	}
	for row := 0; row < len(v.Spans) && !v.Type.IsText(); row++ {
		if v.IsNull(row) {
			continue
		}
		if err := checkValue(v.Type, v.Bytes(row)); err != nil {
			return err
		}
	}
	return nil
}
