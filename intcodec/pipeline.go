package intcodec

import (
	"encoding/binary"
	"fmt"
)

// Every pipeline writes the same self-describing form, so one decoder reads
// them all. It is a series of blocks, each of which is
//
//	count<<1, plus 1 if a block follows (varint) | node
//
// A node is a scheme's byte and what that scheme holds, which may be more
// nodes. Its parent knows how many values it stands for. A frame is a block as
// AppendFOR writes it, and * marks a zigzag varint.
//
//	0 frame       frame
//	1 delta       first value* | node of differences
//	2 runs        runs (varint) | node of values | node of lengths
//	3 dictionary  entries (varint) | node of entries | frame of codes
//	4 patched     outliers (varint) | frame | node of positions | node of outliers
//	5 scaled      unit (varint) | first value* | node of differences in that unit
//
// A constant is a frame of width 0, and a constant step is a delta of one.
type scheme byte

const (
	frameScheme scheme = iota
	deltaScheme
	runsScheme
	dictionaryScheme
	patchedScheme
	scaledScheme
)

const (
	// maxBlockLen is the most values in a block. It keeps a block and the
	// scratch space for it in the L2 cache.
	maxBlockLen = 8192

	// maxNesting is the most nodes that can stand above a node: the cascade's
	// own, then patches, then a delta of their positions.
	maxNesting = cascadeDepth + 2
)

// A Pipeline is a way to compress a column of integers, block by block. An
// [Encoder] applies one, and a [Decoder] reads the output of any.
type Pipeline uint8

// The pipelines. All of them end in frame of reference (FOR), which bit-packs
// each value's distance from the least of its block. Those that take
// differences count them in the largest power of ten that divides them all, so
// whole seconds cost no more for being held as microseconds.
const (
	// Cascade samples each block, applies the scheme that suits it best, and
	// does the same to what that scheme leaves, in the manner of BtrBlocks.
	Cascade Pipeline = iota
	// DuckDB chooses for each block as DuckDB's bit-packing does: a constant,
	// a constant step, FOR, or delta and then FOR. The bytes are not DuckDB's.
	DuckDB
	// FOR is frame of reference alone.
	FOR
	// PatchedFOR sets outliers aside, so that they do not widen the frame.
	PatchedFOR
	// DeltaFOR holds the differences between neighbours.
	DeltaFOR
	// DeltaOfDelta holds the differences between those differences.
	DeltaOfDelta
	// RunLength holds the value and the length of each run of equal values.
	RunLength
	// Dictionary holds each distinct value once, and a code for each value.
	Dictionary
)

// A recipe appends a node that stands for values.
type recipe func(e *Encoder, dst []byte, values []int64) []byte

var pipelines = [...]struct {
	name     string
	blockLen int
	recipe   recipe
}{
	Cascade:      {"cascade", maxBlockLen, (*Encoder).cascade},
	DuckDB:       {"duckdb", 2048, (*Encoder).frameOrDelta},
	FOR:          {"for", 1024, (*Encoder).frame},
	PatchedFOR:   {"patched-for", 1024, (*Encoder).patched},
	DeltaFOR:     {"delta-for", 1024, then((*Encoder).delta, (*Encoder).frame)},
	DeltaOfDelta: {"delta-of-delta", 1024, then((*Encoder).delta, then((*Encoder).delta, (*Encoder).frame))},
	RunLength:    {"run-length", maxBlockLen, then((*Encoder).runs, (*Encoder).frame)},
	Dictionary:   {"dictionary", maxBlockLen, then((*Encoder).dictionary, (*Encoder).frame)},
}

// then returns the recipe that applies a scheme, and next to what it leaves.
func then(first func(*Encoder, []byte, []int64, recipe) []byte, next recipe) recipe {
	return func(e *Encoder, dst []byte, values []int64) []byte { return first(e, dst, values, next) }
}

// Pipelines returns every pipeline.
func Pipelines() []Pipeline {
	all := make([]Pipeline, len(pipelines))
	for i := range all {
		all[i] = Pipeline(i)
	}
	return all
}

// String returns the pipeline's name, such as "delta-for".
func (p Pipeline) String() string {
	if int(p) >= len(pipelines) {
		return fmt.Sprintf("Pipeline(%d)", uint8(p))
	}
	return pipelines[p].name
}

// An Encoder compresses integers with any [Pipeline]. It keeps its scratch
// space, less than 1 MiB, from one call to the next, so it is for one goroutine
// at a time. The zero value is ready to use.
type Encoder struct {
	scratch
	distinct DictionaryEncoder[int64]
	depth    int // of the cascade
}

// Append appends values as p compresses them. The bytes depend on nothing else,
// and carry their own count and end.
func (e *Encoder) Append(dst []byte, values []int64, p Pipeline) []byte {
	for {
		block := values[:min(len(values), pipelines[p].blockLen)]
		values = values[len(block):]
		dst = binary.AppendUvarint(dst, uint64(len(block)<<1|oneIf(len(values) > 0)))
		if dst = pipelines[p].recipe(e, dst, block); len(values) == 0 {
			return dst
		}
	}
}

// scratch lends buffers to nodes, which return them in the reverse order.
type scratch struct {
	free  [][]int64
	codes []uint32
}

func (s *scratch) borrow(n int) (buffer []int64) {
	if last := len(s.free) - 1; last >= 0 {
		buffer, s.free = s.free[last][:0], s.free[:last]
	}
	buffer, _ = extend(buffer, n)
	return buffer
}

func (s *scratch) release(buffer []int64) { s.free = append(s.free, buffer) }

// codeBuffer returns room for n codes, valid until the next call.
func (s *scratch) codeBuffer(n int) []uint32 {
	s.codes, _ = extend(s.codes[:0], n)
	return s.codes
}
