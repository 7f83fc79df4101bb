package dictionary

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

// Use takes a batch of entries: a STRING column of keys and a BIGINT column of ids.
// Calls come one at a time, with entries in order of key hash and then key. The
// sizes of the batches depend on how the dictionary is stored.
type Use func(entries *column.Batch) error

// Entries passes on the entries of the steps after one number, up to and including
// another. From 0 to the head's, that is the whole dictionary. It reads the files
// that hold those steps, which may hold others too.
func (s *Snapshot) Entries(ctx context.Context, after, upTo uint64, use Use) (err error) {
	defer s.dictionary.explain(&err)
	before, err := s.step(after)
	if err != nil {
		return err
	}
	last, err := s.step(upTo)
	if err != nil {
		return err
	}
	return s.stream(ctx, use,
		func(l listing) bool { return l.last.Number > after && l.before.Number < upTo },
		func(id uint64) bool { return before.NextID <= id && id < last.NextID })
}

// Keys passes on the entries that have the given ids, which must ascend. An id that
// no key has is left out. It reads the files that hold any of them, so one call for
// millions of ids costs little more than one for a few.
func (s *Snapshot) Keys(ctx context.Context, ids []uint64, use Use) (err error) {
	defer s.dictionary.explain(&err)
	if !slices.IsSorted(ids) {
		return errors.New("the ids to look up are not in ascending order")
	}
	below := func(id uint64) int {
		n, _ := slices.BinarySearch(ids, id)
		return n
	}
	if ids = ids[:below(s.Head().NextID)]; len(ids) == 0 {
		return nil
	}
	return s.stream(ctx, use, func(l listing) bool { return below(l.before.NextID) < below(l.last.NextID) }, memberOf(ids))
}

// memberOf returns a test for some ascending ids. It has a bit for each id in their
// range or, if that would take much more memory than they do, for each remainder.
func memberOf(ids []uint64) func(id uint64) bool {
	least, span := ids[0], ids[len(ids)-1]-ids[0]
	mask := uint64(1)<<bits.Len64(min(span, max(32*uint64(len(ids)), 1<<20))) - 1
	set := make([]uint64, mask/64+1)
	for _, id := range ids {
		bit := (id - least) & mask
		set[bit/64] |= 1 << (bit % 64)
	}
	return func(id uint64) bool {
		bit := (id - least) & mask
		found := id-least <= span && set[bit/64]>>(bit%64)&1 == 1
		if found && span > mask {
			_, found = slices.BinarySearch(ids, id)
		}
		return found
	}
}

func (s *Snapshot) stream(ctx context.Context, use Use, needed func(listing) bool, keep func(id uint64) bool) error {
	segments := slices.DeleteFunc(slices.Clone(s.segments), func(s *segment) bool { return !needed(s.listing) })
	scan := newScan(&s.dictionary.resources, segments, keep)
	return scan.run(ctx, func(e *entries) parallel.Worker {
		keys, ids := &column.Vector{Type: keyType}, &column.Vector{Type: idType}
		batch := &column.Batch{Columns: []*column.Vector{keys, ids}}
		emit := func() error {
			for rows := range slices.Chunk(e.rows, column.BatchRows) {
				keys.Select(e.keys, rows)
				batch.Rows, ids.Words = len(rows), column.Resize(ids.Words, len(rows))
				for i, row := range rows {
					ids.Words[i] = int64(e.ids[row])
				}
				if err := use(batch); err != nil {
					return err
				}
			}
			return nil
		}
		return func(ctx context.Context, slice int) error { return scan.turns.take(ctx, slice, emit) }
	})
}

// IDs returns the id of each key, or NULL if it has none. It reads about one block
// of each file for each key, so the rows of a job are better off with a [Numbering].
func (s *Snapshot) IDs(ctx context.Context, keys *column.Vector) (*column.Vector, error) {
	n := s.dictionary.NewNumbering()
	defer n.Close()
	recorder := n.Recorder()
	if err := recorder.Add(keys); err != nil {
		return nil, err
	}
	tape := recorder.Cut()
	if _, err := n.Find(ctx, s); err != nil {
		return nil, err
	}
	var player Player
	player.Play(tape)
	return player.Next(keys.Len())
}
