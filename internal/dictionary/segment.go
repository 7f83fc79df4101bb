package dictionary

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// A segment is a file that never changes. It holds the entries of some consecutive
// steps, in order of key hash and then of key.
//
//	for each partition:
//	    blocks     each: a FOR block of ids, a FOR block of key lengths, the keys
//	    index      for each block: its first hash (8 bytes), size (4), checksum (4)
//	steps          56 bytes each
//	directory      for each index, and then the steps: offset (8), size (4), checksum (4)
//
// Each checksum stands in the level above, up to the manifest, so bytes that are
// sound but in the wrong place or file are noticed too.
const (
	pointerBytes   = 16
	directoryBytes = (partitions + 1) * pointerBytes
	stepsPointer   = partitions

	// A block has at most so many entries, and so many bytes of keys.
	blockEntries  = 512
	blockKeyBytes = MaxKeyBytes
	// mostBlockBytes leaves room for ids and lengths of any width.
	mostBlockBytes = blockKeyBytes + 16*blockEntries
	// readBytes is how many bytes of neighbouring blocks are read at once.
	readBytes = 64 << 10

	// idLimit keeps ids within Doris's BIGINT.
	idLimit = 1 << 63
)

// pointer is an element of a directory or an index.
type pointer struct {
	word           uint64 // an offset or a hash
	size, checksum uint32
}

func pointerTo(word uint64, data []byte) pointer {
	return pointer{word, uint32(len(data)), checksum(data)}
}

func (p pointer) appendTo(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, p.word)
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, p.size), p.checksum)
}

func readPointer(src []byte) pointer {
	return pointer{binary.LittleEndian.Uint64(src), binary.LittleEndian.Uint32(src[8:]), binary.LittleEndian.Uint32(src[12:])}
}

type segment struct {
	listing
	file      *os.File
	directory []byte
}

func openSegment(root *os.Root, l listing) (*segment, error) {
	file, err := root.Open(l.name())
	if err != nil {
		return nil, err
	}
	s := &segment{listing: l, file: file}
	info, err := file.Stat()
	if err == nil && info.Size() != l.size {
		err = damaged("%s has %d bytes and should have %d", file.Name(), info.Size(), l.size)
	}
	if err == nil {
		s.directory, err = s.follow(nil, pointer{uint64(l.size - directoryBytes), directoryBytes, l.checksum})
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

func totalSize(segments []*segment) (size int64) {
	for _, s := range segments {
		size += s.size
	}
	return size
}

func (s *segment) damagedAt(offset uint64, fault string) error {
	return damaged("%s, at byte %d: %s", s.file.Name(), offset, fault)
}

// read returns some bytes of the file, unchecked, in the memory of buffer.
func (s *segment) read(buffer []byte, offset, size uint64) ([]byte, error) {
	if offset > uint64(s.size) || size > uint64(s.size)-offset {
		return nil, s.damagedAt(offset, "a part is outside the file")
	}
	buffer = column.Resize(buffer, int(size))
	_, err := s.file.ReadAt(buffer, int64(offset))
	if errors.Is(err, io.EOF) {
		return nil, s.damagedAt(offset, "the file ends early")
	}
	return buffer, err
}

// follow returns the checked bytes that a pointer with an offset leads to.
func (s *segment) follow(buffer []byte, p pointer) ([]byte, error) {
	data, err := s.read(buffer, p.word, uint64(p.size))
	if err == nil && checksum(data) != p.checksum {
		return nil, s.damagedAt(p.word, "a checksum fails")
	}
	return data, err
}

func (s *segment) pointer(i int) pointer { return readPointer(s.directory[i*pointerBytes:]) }

// appendSteps appends the steps whose entries the segment holds.
func (s *segment) appendSteps(steps []Step) ([]Step, error) {
	data, err := s.follow(nil, s.pointer(stepsPointer))
	if err != nil {
		return nil, err
	}
	before := s.before
	for ; len(data) >= stepBytes; data = data[stepBytes:] {
		step := readStep(data)
		if !step.follows(before) || step.Number != before.Number+1 {
			break
		}
		steps, before = append(steps, step), step
	}
	if len(data) > 0 || before != s.last {
		return nil, s.damagedAt(s.pointer(stepsPointer).word, "its steps are not the manifest's")
	}
	return steps, nil
}

// blockReader is a goroutine's space for reading segments, a partition at a time.
type blockReader struct {
	segment *segment
	blocks  []block

	buffer  []byte
	lengths [blockEntries]uint32
	// keys and ids are the entries of the block read last.
	keys column.Vector
	ids  []uint64
}

type block struct {
	firstHash, offset uint64
	size, checksum    uint32
	wanted            bool
}

// open reads a partition's index. No block is wanted yet.
func (r *blockReader) open(s *segment, partition int) (err error) {
	index := s.pointer(partition)
	if r.buffer, err = s.follow(r.buffer, index); err != nil {
		return err
	}
	r.segment, r.blocks = s, column.Resize(r.blocks, len(r.buffer)/pointerBytes)
	offset, limit := index.word, uint64(partition+1)<<56-1
	for i := range slices.Backward(r.blocks) {
		p := readPointer(r.buffer[i*pointerBytes:])
		if p.size > mostBlockBytes || p.word > limit || int(partitionOf(p.word)) != partition {
			return s.damagedAt(index.word, "an index is out of order")
		}
		offset, limit = offset-uint64(p.size), p.word
		r.blocks[i] = block{firstHash: p.word, offset: offset, size: p.size, checksum: p.checksum}
	}
	return nil
}

// want marks the blocks that can hold hashes from low to high, inclusive.
func (r *blockReader) want(low, high uint64) {
	i := 0 // becomes the last block that starts below low, or the first
	for n := len(r.blocks); n > 1; n -= n / 2 {
		if r.blocks[i+n/2].firstHash < low {
			i += n / 2
		}
	}
	for ; i < len(r.blocks) && r.blocks[i].firstHash <= high; i++ {
		r.blocks[i].wanted = true
	}
}

// each reads the wanted blocks, and calls use with the number of each while keys
// and ids hold its entries.
func (r *blockReader) each(use func(block int) error) (err error) {
	for first, end := 0, 0; first < len(r.blocks); first = max(end, first+1) {
		var size uint64
		for end = first; end < len(r.blocks) && r.blocks[end].wanted && size < readBytes; end++ {
			size += uint64(r.blocks[end].size)
		}
		if end == first {
			continue
		}
		if r.buffer, err = r.segment.read(r.buffer, r.blocks[first].offset, size); err != nil {
			return err
		}
		for i, at := first, 0; i < end; i, at = i+1, at+int(r.blocks[i].size) {
			if err := r.decode(r.blocks[i], at); err != nil {
				return r.segment.damagedAt(r.blocks[i].offset, err.Error())
			}
			if err := use(i); err != nil {
				return err
			}
		}
	}
	return nil
}

// decode reads the block at some place in the buffer.
func (r *blockReader) decode(b block, at int) error {
	end := at + int(b.size)
	if checksum(r.buffer[at:end]) != b.checksum {
		return errors.New("a checksum fails")
	}
	r.ids = column.Resize(r.ids, blockEntries)
	ids, rest, err := intcodec.DecodeFOR(r.ids, r.buffer[at:end])
	if err != nil {
		return err
	}
	lengths, rest, err := intcodec.DecodeFOR(r.lengths[:], rest)
	if err != nil {
		return err
	}
	r.ids = r.ids[:ids]
	if least, most := simd.MinMax(r.ids); ids == 0 || least < r.segment.before.NextID || most >= r.segment.last.NextID {
		return fmt.Errorf("ids %d to %d are not of these steps", least, most)
	}
	spans, start := column.Resize(r.keys.Spans, lengths), uint32(end-len(rest))
	for i, length := range r.lengths[:lengths] {
		spans[i] = column.Span{Start: start, End: start + length}
		start += length
	}
	if _, longest := simd.MinMax(r.lengths[:lengths]); lengths != ids || longest > MaxKeyBytes || int(start) != end {
		return errors.New("a block's lengths do not fit its keys")
	}
	r.keys = column.Vector{Type: keyType, Data: r.buffer, Spans: spans}
	return nil
}
