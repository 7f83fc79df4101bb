// Package doris is the sink that appends a job's rows to a Doris table.
//
// It checks the table when it opens and each value as it is encoded, holds the
// encoded rows, and sends none before Commit, so bad input leaves the table as
// it was. Its labels follow from the job and its input, so a rerun skips what
// Doris still remembers having loaded.
package doris

import (
	"context"
	"errors"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// Target says what goes where.
type Target struct {
	Table   connector.TableName
	Columns []Column
	// Grouped says that the job aggregates, so that each key comes once.
	Grouped bool
	// Overwrite says that the rows replace others, and need not merge with any.
	Overwrite bool
	// Identity is a digest of all that decides the rows and their order: the job
	// and the content of its input.
	Identity []byte
	// Reload loads the rows even if Doris remembers having loaded them.
	Reload bool
	// TempDir is where many rows wait for Commit; empty means the system's folder.
	TempDir string
}

// Column is a column of the job's rows.
type Column struct {
	Name  string
	Type  column.Type
	Merge Merge
}

// Merge says how a column's value combines with that of another run.
type Merge string

// The ways to merge. Those of aggregates have Doris's names.
const (
	Plain       Merge = ""         // a key, or a column of a job that does not group
	Finished    Merge = "finished" // cannot be combined, such as a bitmap's count
	BitmapUnion Merge = "BITMAP_UNION"
	HLLUnion    Merge = "HLL_UNION"
	Sum         Merge = "SUM" // counts too
	Min         Merge = "MIN"
	Max         Merge = "MAX"
)

// Count is an amount of rows.
type Count struct {
	Batches int64 // each is one transaction
	Rows    int64
	Bytes   int64 // as encoded for the transport
}

// Report says what Commit did.
type Report struct {
	Transport connector.Transport
	Sent      Count
	Skipped   Count // an earlier run had loaded these
}

// Sink is a [sink.Sink] for one run.
type Sink struct {
	*encoding
	ctx    context.Context
	client *connector.Client
	table  *connector.Table
	labels labels
	reload bool

	spool   spool
	batches []batch
	report  Report
}

var _ sink.Sink = (*Sink)(nil)

// Open connects, and checks the table against the target. ctx governs the whole
// life of the sink: when it ends, a load that is under way is broken off.
func Open(ctx context.Context, config connector.Config, target Target) (*Sink, error) {
	if len(target.Identity) == 0 {
		return nil, errors.New("a load needs an identity to make its labels from")
	}
	client, err := connector.New(config)
	if err != nil {
		return nil, err
	}
	s := &Sink{
		ctx: ctx, client: client, labels: labelsOf(target), reload: target.Reload,
		spool: spool{dir: target.TempDir, limit: spoolMemory}, report: Report{Transport: client.Transport()},
	}
	if err := s.prepare(target); err != nil {
		s.Abort()
		return nil, err
	}
	return s, nil
}

func (s *Sink) prepare(target Target) (err error) {
	if s.table, err = s.client.Describe(s.ctx, target.Table); err != nil {
		return err
	}
	if s.encoding, err = preflight(s.ctx, s.client, s.table, target); err != nil {
		return err
	}
	// The table may have been described over MySQL. A wrong HTTP address should
	// show now, not after all the input has been read.
	if _, err := s.committed(s.labels.whole(0)); !errors.Is(err, connector.ErrLabelsHidden) {
		return err
	}
	return nil
}

// Write implements [sink.Sink].
func (s *Sink) Write(encoded *column.Batch) error {
	rows := encoded.Columns[0]
	for _, row := range rows.Spans {
		s.addRow(int64(row.End - row.Start))
	}
	return s.spool.write(rows.Data)
}

// Commit sends the rows that are not yet in the table, and releases the sink.
func (s *Sink) Commit() error {
	defer s.Abort()
	if len(s.batches) == 0 {
		return nil
	}
	return s.load()
}

// Abort implements [sink.Sink].
func (s *Sink) Abort() {
	s.spool.close()
	s.client.Close()
}

// Report returns what Commit has done, also if it failed on the way.
func (s *Sink) Report() Report { return s.report }
