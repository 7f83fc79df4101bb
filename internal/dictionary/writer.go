package dictionary

import (
	"bufio"
	"context"
	"errors"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

// entries is some keys of one partition, with their hashes and ids.
type entries struct {
	keys        *column.Vector
	hashes, ids []uint64
	// rows selects among them.
	rows   []uint32
	sorter sorter
}

// selectAll makes rows every entry.
func (e *entries) selectAll() {
	e.rows = column.Resize(e.rows, len(e.ids))
	for i := range e.rows {
		e.rows[i] = uint32(i)
	}
}

// sort puts the rows in stored order.
func (e *entries) sort() { e.sorter.sort(e.rows, e.keys, e.hashes) }

// encoder is a goroutine's space for making blocks.
type encoder struct {
	blocks, index []byte
	ids           [blockEntries]uint64
	spans         [blockEntries]column.Span
	lengths       [blockEntries]uint32
}

// encode makes blocks of sorted entries, and their part of an index.
func (c *encoder) encode(e *entries) {
	c.blocks, c.index = c.blocks[:0], c.index[:0]
	for rows := e.rows; len(rows) > 0; {
		n, size := 0, uint32(0)
		for ; n < min(len(rows), blockEntries); n++ {
			span := e.keys.Spans[rows[n]]
			if size += span.End - span.Start; size > blockKeyBytes {
				break
			}
			c.ids[n], c.spans[n], c.lengths[n] = e.ids[rows[n]], span, span.End-span.Start
		}
		start := len(c.blocks)
		blocks := intcodec.AppendFOR(intcodec.AppendFOR(c.blocks, c.ids[:n]), c.lengths[:n])
		for _, span := range c.spans[:n] {
			blocks = append(blocks, e.keys.Data[span.Start:span.End]...)
		}
		c.blocks, c.index = blocks, pointerTo(e.hashes[rows[0]], blocks[start:]).appendTo(c.index)
		rows = rows[n:]
	}
}

// segmentWriter writes a segment from its start to its end. It makes the file
// only when there is something to put in it.
type segmentWriter struct {
	disk disk
	name string

	file             file
	out              *bufio.Writer
	size             uint64
	index, directory []byte
}

// write adds the next blocks, after which their partition may be complete.
func (w *segmentWriter) write(c *encoder, complete bool) error {
	if err := w.append(c.blocks); err != nil {
		return err
	}
	if w.index = append(w.index, c.index...); !complete {
		return nil
	}
	index := w.index
	w.index = w.index[:0]
	return w.appendListed(index)
}

func (w *segmentWriter) appendListed(data []byte) error {
	w.directory = pointerTo(w.size, data).appendTo(w.directory)
	return w.append(data)
}

func (w *segmentWriter) append(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if w.file == nil {
		file, err := w.disk.create(w.name)
		if err != nil {
			return err
		}
		w.file, w.out = file, bufio.NewWriterSize(file, readBytes)
	}
	w.size += uint64(len(data))
	_, err := w.out.Write(data)
	return err
}

// finish adds the steps, which follow before, and makes the file durable.
func (w *segmentWriter) finish(before Step, steps []Step) (listing, error) {
	var data []byte
	for _, step := range steps {
		data = step.appendTo(data)
	}
	err := w.appendListed(data)
	if err == nil {
		err = w.append(w.directory)
	}
	if err == nil {
		err = w.out.Flush()
	}
	if err == nil {
		err = w.file.Sync()
	}
	return listing{before, steps[len(steps)-1], int64(w.size), checksum(w.directory)}, errors.Join(err, w.close())
}

// close may be called again.
func (w *segmentWriter) close() (err error) {
	if w.file != nil {
		err, w.file = w.file.Close(), nil
	}
	return err
}

// stepWriter takes the entries of a new step from several goroutines.
type stepWriter struct {
	segment segmentWriter
	turns   turns
	tally   tally
}

// write adds all new entries of a partition, which are sorted.
func (w *stepWriter) write(ctx context.Context, partition int, e *entries, c *encoder) error {
	var sum tally
	var tallier tallier
	for _, row := range e.rows {
		sum = sum.plus(tallier.of(e.keys.Bytes(int(row)), e.ids[row]))
	}
	c.encode(e)
	return w.turns.take(ctx, partition, func() error {
		w.tally = w.tally.plus(sum)
		return w.segment.write(c, true)
	})
}
