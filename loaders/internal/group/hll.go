package group

import (
	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
)

// hlls unites hashes and HLLs. Hashes wait in a list, so that a small group
// never needs registers, and a large one brings its registers into cache once
// for many rows.
type hlls struct {
	groups   int
	hashes   lists[uint64]
	sketches []*dorisformat.HLL // nil until a group needs one
	spare    []*dorisformat.HLL
	made     int

	total   dorisformat.HLL
	present present
}

const (
	waitingHashes = 1024
	sketchBytes   = 18 << 10 // the most that a dorisformat.HLL holds
)

func newHLLs(arena *memory.Arena) *hlls {
	h := new(hlls)
	h.hashes = lists[uint64]{arena: arena, drain: func(group uint32, waiting int) bool {
		if waiting < waitingHashes {
			return false
		}
		for hashes := range h.hashes.of(group) {
			h.sketch(group).AddHashes(hashes)
		}
		return true
	}}
	return h
}

func (h *hlls) grow(groups int) { h.groups, h.sketches = groups, extend(h.sketches, groups) }

func (h *hlls) size() int64 { return h.hashes.size() + sizeOf(h.sketches) + sketchBytes*int64(h.made) }

func (h *hlls) reset() {
	for _, sketch := range h.sketches {
		if sketch != nil {
			sketch.Reset()
			h.spare = append(h.spare, sketch)
		}
	}
	h.hashes.reset()
	h.sketches = h.sketches[:0]
}

func (h *hlls) sketch(group uint32) *dorisformat.HLL {
	if h.sketches[group] == nil {
		if last := len(h.spare) - 1; last >= 0 {
			h.sketches[group], h.spare = h.spare[last], h.spare[:last]
		} else {
			h.sketches[group] = new(dorisformat.HLL)
			h.made++
		}
	}
	return h.sketches[group]
}

func (h *hlls) add(groups []uint32, arg *column.Vector) {
	if arg.Type.Kind != column.HLL {
		groups, hashes := h.present.rows(groups, arg.Bits(), arg.Nulls)
		h.hashes.push(groups, hashes, h.groups)
		return
	}
	for i, group := range groups {
		if !arg.IsNull(i) {
			mustBeValid(h.restore(group, arg.Bytes(i)))
		}
	}
}

func (h *hlls) absorb(groups []uint32, from accumulator, theirs []uint32) {
	other := from.(*hlls)
	for i, group := range groups {
		if sketch := other.sketches[theirs[i]]; sketch != nil {
			h.sketch(group).Merge(sketch)
		}
		for hashes := range other.hashes.of(theirs[i]) {
			h.addHashes(group, hashes)
		}
	}
}

func (h *hlls) addHashes(group uint32, hashes []uint64) {
	if sketch := h.sketches[group]; sketch != nil {
		sketch.AddHashes(hashes)
	} else {
		h.hashes.pushAll(group, hashes, h.groups)
	}
}

func (h *hlls) save(dst []byte, group uint32) []byte {
	total := h.sketches[group]
	if total == nil {
		total = &h.total
		total.Reset()
	}
	for hashes := range h.hashes.of(group) {
		total.AddHashes(hashes)
	}
	return total.AppendTo(dst)
}

func (h *hlls) restore(group uint32, state []byte) error { return h.sketch(group).Union(state) }

func (h *hlls) finish(group uint32, out *column.Vector) error {
	out.EndBytes(h.save(out.Data, group))
	return nil
}
