package dictionary

import (
	"context"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

const (
	// A scan divides partitions until a slice has at most about so many bytes on disk.
	sliceBytes = 1 << 20
	// sliceReaderBytes allows for a slice of very short keys.
	sliceReaderBytes = 16 * sliceBytes
)

// scan reads segments whole, in slices of the range of hashes.
type scan struct {
	resources *Resources
	segments  []*segment
	keep      func(id uint64) bool // nil for all
	shift     int                  // a slice has 1<<shift hashes
	// turns is for visitors that must see the slices in order.
	turns turns
	seen  atomic.Uint64
}

func newScan(resources *Resources, segments []*segment, keep func(id uint64) bool) *scan {
	splits := bits.Len64(uint64(totalSize(segments) / partitions / min(sliceBytes, resources.Budget.Limit()/64+1)))
	return &scan{resources: resources, segments: segments, keep: keep, shift: 56 - splits, turns: newTurns(partitions << splits)}
}

func (s *scan) endsPartition(slice int) bool { return uint64(slice+1)<<s.shift<<8 == 0 }

// run calls a function for every slice, in order and on several goroutines, with
// its entries sorted. newVisitor makes each goroutine's function.
func (s *scan) run(ctx context.Context, newVisitor func(*entries) parallel.Worker) error {
	workers := make([]parallel.Worker, s.resources.workersOf(sliceReaderBytes))
	for i := range workers {
		r := &sliceReader{scan: s, entries: entries{keys: new(column.Vector)}}
		visit := newVisitor(&r.entries)
		workers[i] = func(ctx context.Context, slice int) error {
			if err := r.read(slice); err != nil {
				return err
			}
			return visit(ctx, slice)
		}
	}
	if err := parallel.Run(ctx, len(s.turns)-1, workers); err != nil {
		return err
	}
	var listed uint64
	for _, segment := range s.segments {
		listed += segment.keys()
	}
	if seen := s.seen.Load(); seen != listed {
		return damaged("its segments hold %d keys where the manifest says %d", seen, listed)
	}
	return nil
}

// sliceReader is a goroutine's space for a scan.
type sliceReader struct {
	scan    *scan
	reader  blockReader
	hashes  []uint64
	entries entries
}

func (r *sliceReader) read(slice int) error {
	low, e := uint64(slice)<<r.scan.shift, &r.entries
	high := low + (1<<r.scan.shift - 1)
	e.keys.Reset(keyType)
	e.hashes, e.ids = e.hashes[:0], e.ids[:0]
	for _, segment := range r.scan.segments {
		if err := r.reader.open(segment, int(partitionOf(low))); err != nil {
			return err
		}
		r.reader.want(low, high)
		if err := r.reader.each(func(block int) error { return r.take(block, low, high) }); err != nil {
			return err
		}
	}
	e.selectAll()
	e.sort()
	return nil
}

// take copies from a block the entries that are kept, with hashes from low to high.
func (r *sliceReader) take(block int, low, high uint64) error {
	keys, blocks, e := &r.reader.keys, r.reader.blocks, &r.entries
	r.hashes = hashKeys(r.hashes, keys)
	last := r.hashes[len(r.hashes)-1]
	if !slices.IsSorted(r.hashes) || r.hashes[0] != blocks[block].firstHash || block+1 < len(blocks) && last > blocks[block+1].firstHash {
		return r.reader.segment.damagedAt(blocks[block].offset, "keys are out of order")
	}
	var seen uint64
	for row, hash := range r.hashes {
		if hash < low || hash > high {
			continue
		}
		seen++
		if id := r.reader.ids[row]; r.scan.keep == nil || r.scan.keep(id) {
			e.keys.AppendBytes(keys.Bytes(row))
			e.hashes, e.ids = append(e.hashes, hash), append(e.ids, id)
		}
	}
	r.scan.seen.Add(seen)
	return nil
}
