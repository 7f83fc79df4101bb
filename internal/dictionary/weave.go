package dictionary

import (
	"context"
	"encoding/binary"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

const (
	// returnedRows is the most ids in a frame that goes back to a recorder.
	returnedRows = 2048
	weaverBytes  = partitions * returnedRows * idBytes
)

// returner is a goroutine's space for turning a partition's references into ids,
// which it sorts by the recorder that the rows came from.
type returner struct {
	numbering *Numbering
	merger    *merger
	waiting   [][]uint64 // by recorder

	ids        []uint64 // plus one, by number in a generation
	numbers    []uint32
	buffer     []byte
	references [pieceRows]uint32
	numbered   framer[uint32]
	framer     framer[uint64]
}

// send takes the id, or noID, of each key in the merger's table.
func (r *returner) send(partition int, ids []uint64) error {
	for _, generation := range r.merger.generations {
		if len(generation.references) == 0 {
			continue
		}
		if err := r.renumber(generation, ids); err != nil {
			return err
		}
		for _, folding := range generation.references {
			if err := r.translate(partition, folding); err != nil {
				return err
			}
		}
	}
	for recorder := range r.waiting {
		if err := r.flush(partition, recorder); err != nil {
			return err
		}
	}
	return nil
}

// renumber orders the ids by the numbers that a generation's references use.
func (r *returner) renumber(g generation, ids []uint64) (err error) {
	r.ids = r.ids[:0]
	if g.numbers == (extent{}) {
		for _, id := range ids {
			r.ids = append(r.ids, id+1)
		}
		return nil
	}
	r.numbers, err = r.numbered.get(column.Resize(r.numbers, len(ids)), &r.numbering.pool.spool, g.numbers)
	for _, number := range r.numbers {
		r.ids = append(r.ids, ids[number]+1)
	}
	return err
}

// translate sends on the id of each row of a folding.
func (r *returner) translate(partition int, folding extent) (err error) {
	if r.buffer, err = r.numbering.pool.spool.get(r.buffer, folding); err != nil {
		return err
	}
	for rest := r.buffer; len(rest) > 0; {
		recorder, size := binary.Uvarint(rest)
		var count int
		if count, rest, err = intcodec.DecodeFOR(r.references[:], rest[size:]); err != nil {
			return err
		}
		for references, waiting := r.references[:count], &r.waiting[recorder]; len(references) > 0; {
			start := len(*waiting)
			n := min(len(references), returnedRows-start)
			*waiting = append(*waiting, make([]uint64, n)...)
			if err := intcodec.Lookup((*waiting)[start:], r.ids, references[:n]); err != nil {
				return err
			}
			if references = references[n:]; start+n == returnedRows {
				if err := r.flush(partition, int(recorder)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *returner) flush(partition, recorder int) error {
	if len(r.waiting[recorder]) == 0 {
		return nil
	}
	frame, err := r.framer.put(&r.numbering.byPartition, r.waiting[recorder])
	frames := &r.numbering.recorders[recorder].returned[partition]
	*frames, r.waiting[recorder] = append(*frames, frame), r.waiting[recorder][:0]
	return err
}

// weaver is a goroutine's space for putting a recorder's ids in the order of its rows.
type weaver struct {
	// ahead has the next ids of each tag, in the memory of frames.
	ahead, frames [nullTag + 1][]uint64
	tags          []uint32
	ids           []uint64
	framer        framer[uint64]
}

func (w *weaver) weave(ctx context.Context, r *Recorder) (err error) {
	if len(r.tags) > 0 {
		if err := r.spoolTags(r.tags); err != nil {
			return err
		}
	}
	clear(w.ahead[:])
	for i, frame := range r.frames {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if w.tags, err = r.framer.get(column.Resize(w.tags, frameRows), &r.numbering.pool.spool, frame); err != nil {
			return err
		}
		w.ids = column.Resize(w.ids, len(w.tags))
		for row, tag := range w.tags {
			ahead := &w.ahead[tag]
			if len(*ahead) == 0 {
				if err := w.refill(r, tag); err != nil {
					return err
				}
			}
			w.ids[row], *ahead = (*ahead)[0], (*ahead)[1:]
		}
		if r.frames[i], err = w.framer.put(&r.numbering.byRow, w.ids); err != nil {
			return err
		}
	}
	return nil
}

func (w *weaver) refill(r *Recorder, tag uint32) (err error) {
	frame := column.Resize(w.frames[tag], int(min(returnedRows, r.rows)))
	if tag != nullTag { // whose frame stays all zeros
		frame, err = w.framer.get(frame, &r.numbering.byPartition, r.returned[tag][0])
		r.returned[tag] = r.returned[tag][1:]
	}
	w.frames[tag], w.ahead[tag] = frame, frame
	return err
}
