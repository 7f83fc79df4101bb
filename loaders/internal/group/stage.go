package group

import (
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/keyset"
)

// A stage is flushed when it is this large: enough to make each partition's
// frame worth its header, and little enough to stay in cache.
const (
	stageRows  = 1 << 16
	stageBytes = 4 << 20
)

// stage gathers rows that bypass the table, and deals them out to the logs.
type stage struct {
	logs  *logs
	keys  int
	depth int
	batch column.Batch

	hasher  keyset.Hasher
	buckets buckets
	views   views
}

func newStage(config *Config, logs *logs, depth int) *stage {
	return &stage{logs: logs, keys: len(config.Keys), depth: depth, batch: column.Batch{Columns: rowVectors(config)}}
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
	bytes := 0
	for i, c := range s.batch.Columns {
		if c != nil {
			c.Append(columns[i])
			bytes += len(c.Data) + 8*c.Len()
		}
	}
	if s.batch.Rows += rows; s.batch.Rows >= stageRows || bytes >= stageBytes {
		s.flush()
	}
}

func (s *stage) flush() {
	if s.batch.Rows == 0 {
		return
	}
	s.buckets.partition(s.hasher.Hash(s.batch.Columns[:s.keys], s.batch.Rows), s.depth)
	for p := range Partitions {
		for rows := s.buckets.bucket(p); len(rows) > 0; {
			n := min(len(rows), column.BatchRows)
			s.logs.write(p, rowFrame, &column.Batch{Rows: n, Columns: s.views.selected(s.batch.Columns, rows[:n])})
			rows = rows[n:]
		}
	}
	s.batch.Rows = 0
	for _, c := range s.batch.Columns {
		if c != nil {
			c.Reset(c.Type)
		}
	}
}
