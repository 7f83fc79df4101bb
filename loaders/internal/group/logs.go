package group

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/scratch"
)

// logs is a sequence of frames for each partition. The older part of a log may
// be in a temporary file that all of them share.
type logs struct {
	budget     *memory.Budget
	tempDir    string
	partitions [Partitions]log
	used       bool
	blocks     int // that were written and not spilled
	framer     framer

	file    *os.File
	end     int64
	spilled int64 // over the whole life of the logs
}

type log struct {
	extents []extent
	blocks  [][]byte
}

type extent struct{ offset, length int64 }

func (l *logs) size() int64 { return memory.BlockSize * int64(l.blocks) }

func (l *logs) write(p int, kind frameKind, b *column.Batch) {
	log := &l.partitions[p]
	l.used = true
	for frame := l.framer.encode(kind, b); len(frame) > 0; {
		if n := len(log.blocks); n == 0 || len(log.blocks[n-1]) == memory.BlockSize {
			log.blocks = append(log.blocks, l.budget.Take())
			l.blocks++
		}
		block := &log.blocks[len(log.blocks)-1]
		n := min(len(frame), memory.BlockSize-len(*block))
		*block, frame = append(*block, frame[:n]...), frame[n:]
	}
}

func (l *logs) spill() error {
	for p := range l.partitions {
		if err := l.spillPartition(p); err != nil {
			return err
		}
	}
	return nil
}

func (l *logs) spillPartition(p int) (err error) {
	log := &l.partitions[p]
	if len(log.blocks) == 0 {
		return nil
	}
	if l.file == nil {
		if l.file, err = scratch.Create(l.tempDir); err != nil {
			return err
		}
	}
	start := l.end
	for _, block := range log.blocks {
		if _, err := l.file.WriteAt(block, l.end); err != nil {
			return fmt.Errorf("spilling groups that do not fit in memory (see --memory and --temp-dir): %w", err)
		}
		l.end += int64(len(block))
	}
	log.extents = append(log.extents, extent{start, l.end - start})
	l.spilled += l.end - start
	l.blocks -= len(log.blocks)
	l.budget.Give(log.blocks)
	log.blocks = log.blocks[:0]
	return nil
}

// open returns the frames of a partition. Different partitions may be read and
// dropped concurrently.
func (l *logs) open(p int) io.Reader {
	log := &l.partitions[p]
	inMemory := append(net.Buffers(nil), log.blocks...)
	if len(log.extents) == 0 {
		return &inMemory
	}
	var onDisk []io.Reader
	for _, e := range log.extents {
		onDisk = append(onDisk, io.NewSectionReader(l.file, e.offset, e.length))
	}
	return io.MultiReader(bufio.NewReaderSize(io.MultiReader(onDisk...), 2*memory.BlockSize), &inMemory)
}

func (l *logs) drop(p int) {
	l.budget.Give(l.partitions[p].blocks)
	l.partitions[p] = log{}
}

func (l *logs) reset() (err error) {
	if !l.used {
		return nil
	}
	for p := range l.partitions {
		l.drop(p)
	}
	if l.file != nil {
		err = l.file.Close()
	}
	l.used, l.blocks, l.file, l.end = false, 0, nil, 0
	return err
}
