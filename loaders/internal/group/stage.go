package group

import (
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/keyset"
)

// A stage has enough rows to make each partition's frame worth its header, and few
// enough to stay in cache, unless it has very many columns.
const (
	minStageRows, maxStageRows = 16, 264 // of a partition
	stageBytes                 = 2 << 20 // for the rows, and again for their strings
)

// stage deals out the rows that bypass the table, and writes them to the logs.
type stage struct {
	logs  *logs
	keys  int
	depth int

	columns    []*column.Vector
	room       uint32             // how many of their rows each partition has
	next, ends [Partitions]uint32 // of those rows
	rows       int                // since the last flush

	hasher keyset.Hasher
	places []uint32
	views  views
}

func newStage(config *Config, logs *logs, depth int) *stage {
	columns := rowVectors(config)
	// An odd number of cache lines keeps the partitions from crowding a few of the cache's sets.
	room := stageBytes/(8*Partitions*max(len(columns), 1))&^7 | 8
	s := &stage{logs: logs, keys: len(config.Keys), depth: depth, columns: columns, room: uint32(min(max(room, minStageRows), maxStageRows))}
	for p := range uint32(Partitions) {
		s.next[p], s.ends[p] = p*s.room, (p+1)*s.room
	}
	return s
}

// rowVectors returns empty vectors for the columns that [Collector.Add] takes.
func rowVectors(config *Config) []*column.Vector {
	vectors := column.NewVectors(config.Keys)
	for _, aggregate := range config.Aggregates {
		var arg *column.Vector
		if aggregate.HasArg() {
			arg = &column.Vector{Type: aggregate.Arg}
		}
		vectors = append(vectors, arg)
	}
	return vectors
}

func (s *stage) add(columns []*column.Vector, rows int) {
	hashes, strings := s.hasher.Hash(columns[:s.keys], rows), 0
	s.places, s.rows = column.Resize(s.places, rows), s.rows+rows
	for start := 0; start < rows; {
		end := start + s.place(hashes[start:], s.places)
		strings = 0
		for i, from := range s.views.sliced(columns, start, end) {
			if from != nil {
				s.columns[i].Scatter(from, s.places, int(s.ends[Partitions-1]))
				strings += len(s.columns[i].Data)
			}
		}
		if p := int(partitionOf(hashes[end-1], s.depth)); s.next[p] == s.ends[p] {
			s.write(p)
		}
		start = end
	}
	// Strings are freed all at once, and read in any order, so they must not pile up.
	if strings >= stageBytes || strings > 0 && s.rows >= Partitions*int(s.room)*3/4 {
		s.flush()
	}
}

// place finds places for rows, up to one that fills its partition, and returns how many.
// Inlined, its loop would lack registers.
//
//go:noinline
func (s *stage) place(hashes []uint64, places []uint32) int {
	places, shift := places[:len(hashes)], partitionShift(s.depth)
	for row, hash := range hashes {
		p := uint8(hash >> shift)
		at := s.next[p]
		if places[row], s.next[p] = at, at+1; at+1 == s.ends[p] {
			return row + 1
		}
	}
	return len(hashes)
}

func (s *stage) write(p int) {
	start := s.ends[p] - s.room
	if rows := int(s.next[p] - start); rows > 0 {
		s.logs.write(p, rowFrame, &column.Batch{Rows: rows, Columns: s.views.sliced(s.columns, int(start), int(s.next[p]))})
		s.next[p] = start
	}
}

func (s *stage) flush() {
	if s.rows == 0 {
		return
	}
	for p := range Partitions {
		s.write(p)
	}
	for _, c := range s.columns {
		if c != nil {
			c.Reset(c.Type)
		}
	}
	s.rows = 0
}
