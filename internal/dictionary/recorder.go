package dictionary

import (
	"errors"
	"fmt"

	"github.com/doris-etl/doris-etl/internal/column"
)

const (
	// frameRows is the number of rows in each of a recorder's frames but the last.
	frameRows = 16 << 10
	// nullTag is the tag of a NULL row. That of any other is its key's partition.
	nullTag = partitions
)

// Recorder takes keys from one goroutine, and remembers the order of their rows. It notes
// just each row's partition, since a partition keeps the order of its rows.
type Recorder struct {
	numbering *Numbering
	lane      *lane
	texts     keyTexts
	hashes    []uint64
	rows, cut int64

	tags   []uint32 // of the rows after the last frame
	framer framer[uint32]
	// frames holds tags and, once the numbering is playable, ids plus one.
	frames []extent
	// returned has, for each partition, frames of the ids plus one of its rows.
	returned [partitions][]extent
}

// Recorder returns a recorder for one goroutine and one sequence of rows.
// It may be called concurrently.
func (n *Numbering) Recorder() *Recorder {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := &Recorder{numbering: n, lane: n.pool.newLane(len(n.recorders))}
	n.recorders = append(n.recorders, r)
	return r
}

// Add takes a flat or coded vector of strings or whole numbers. NULL is not a key.
// If one is too long the error is a [*LongKeyError], and none is taken.
func (r *Recorder) Add(keys *column.Vector) error {
	keys, err := r.texts.of(keys)
	if err != nil {
		return err
	}
	r.hashes = hashKeys(r.hashes, keys)
	if err := r.lane.add(keys, r.hashes); err != nil {
		return err
	}
	hashes, start := r.hashes, len(r.tags)
	r.tags = append(r.tags, make([]uint32, len(hashes))...)
	tags := r.tags[start:]
	for row, hash := range hashes {
		tags[row] = uint32(partitionOf(hash))
	}
	for row, null := range keys.Nulls {
		if null {
			tags[row] = nullTag
		}
	}
	r.rows += int64(len(hashes))
	for tags = r.tags; len(tags) >= frameRows; tags = tags[frameRows:] {
		if err := r.spoolTags(tags[:frameRows]); err != nil {
			return err
		}
	}
	if len(tags) < len(r.tags) {
		r.tags = append(r.tags[:0], tags...)
	}
	return nil
}

func (r *Recorder) spoolTags(tags []uint32) error {
	frame, err := r.framer.put(&r.numbering.pool.spool, tags)
	r.frames = append(r.frames, frame)
	return err
}

// Tape is a sequence of rows that one recorder took.
type Tape struct {
	recorder   *Recorder
	start, end int64
}

// Cut returns the rows added since the last cut.
func (r *Recorder) Cut() Tape {
	t := Tape{r, r.cut, r.rows}
	r.cut = r.rows
	return t
}

// Player reads tapes for one goroutine. Any player can play any tape, any number
// of times. The zero Player is ready for use.
type Player struct {
	tape   Tape // what is left of it
	ahead  []uint64
	frame  []uint64
	framer framer[uint64]
	ids    column.Vector
}

// Play goes to the start of a tape.
func (p *Player) Play(t Tape) { p.tape, p.ahead = t, nil }

// Left returns the number of rows still on the tape.
func (p *Player) Left() int64 { return p.tape.end - p.tape.start }

// Next returns the ids of the next rows as a flat BIGINT vector, which is valid
// until the next call. The batches need not be those that were recorded.
func (p *Player) Next(rows int) (_ *column.Vector, err error) {
	r := p.tape.recorder
	if int64(rows) > p.Left() {
		return nil, fmt.Errorf("the ids of %d rows are wanted, but only %d more had their keys read", rows, p.Left())
	} else if r != nil && !r.numbering.playable {
		return nil, errors.New("ids are wanted that are not settled")
	}
	p.ids.Reset(idType)
	p.ids.Words = column.Resize(p.ids.Words, rows)
	var all uint64
	for out := p.ids.Bits(); len(out) > 0; {
		if len(p.ahead) == 0 {
			p.frame, err = p.framer.get(column.Resize(p.frame, frameRows), &r.numbering.byRow, r.frames[p.tape.start/frameRows])
			if err != nil {
				return nil, err
			}
			p.ahead = p.frame[p.tape.start%frameRows:]
		}
		n := min(len(out), len(p.ahead))
		for i, id := range p.ahead[:n] {
			out[i] = id - 1
			all |= id - 1
		}
		out, p.ahead, p.tape.start = out[n:], p.ahead[n:], p.tape.start+int64(n)
	}
	if all == noID {
		p.ids.Nulls = column.Resize(p.ids.Nulls, rows)
		for row, id := range p.ids.Words {
			p.ids.Words[row], p.ids.Nulls[row] = max(id, 0), id < 0
		}
	}
	return &p.ids, nil
}
