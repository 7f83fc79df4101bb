package doris

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

// An overwrite of partitions is staged in temporary ones, etl_stage_<run>_<n>, and
// one of a whole table in another table, doris_etl_stage_<digest of the name>_<run>.
const stagedPartitionPrefix = "etl_stage_"

func (t *Table) stagedTablePrefix() string {
	digest := sha256.Sum256([]byte(t.name.Table))
	return fmt.Sprintf("doris_etl_stage_%x_", digest[:8])
}

func (t *Table) stagedTable(run *ledger.Run) connector.TableName {
	return connector.TableName{Database: t.name.Database, Table: fmt.Sprint(t.stagedTablePrefix(), run.Number)}
}

// replace swaps a run's staging in, unless that has happened, and ends the run. Any
// number of processes can do so at once, since a swap uses its staging up.
func (t *Table) replace(run *ledger.Run) error {
	failure := t.retrying(t.lasting, func() (bool, error) {
		err := t.swap(t.lasting, run)
		return err != nil, err
	})
	var err error
	if failure != nil {
		err = t.dropStaging(t.lasting, run) // so that a statement still under way fails
	}
	var live []connector.Partition
	if err == nil {
		err = t.retrying(t.lasting, func() (bool, error) {
			live, err = t.client.Partitions(t.lasting, t.name, false)
			return err != nil, err
		})
	}
	switch {
	case err != nil && !errors.Is(err, connector.ErrNoTable):
		return fmt.Errorf("%w: %s has all of its old rows or all of the new ones, and the same command settles which: %w", connector.ErrInDoubt, t.name, cmp.Or(failure, err))
	case holdsRowsOf(run, live):
		return t.done(run)
	}
	failure = cmp.Or(failure, errors.New("the staged rows were dropped"))
	return cmp.Or(t.undo(run, failure), fmt.Errorf("%w\nNothing in %s was replaced", failure, t.name))
}

func holdsRowsOf(run *ledger.Run, partitions []connector.Partition) bool {
	return slices.ContainsFunc(partitions, func(p connector.Partition) bool { return run.Partitions[p.Name].ID == p.ID })
}

// swap does nothing if the staging is gone.
func (t *Table) swap(ctx context.Context, run *ledger.Run) error {
	if run.Whole {
		staged := t.stagedTable(run)
		// The name alone proves nothing: the table may have been made again, empty.
		if partitions, err := t.client.Partitions(ctx, staged, false); errors.Is(err, connector.ErrNoTable) {
			return nil
		} else if !holdsRowsOf(run, partitions) {
			return err
		}
		return t.client.ReplaceTable(ctx, t.name, staged.Table)
	}
	temporary, err := t.client.Partitions(ctx, t.name, true)
	names := map[int64]string{}
	for name, p := range run.Partitions {
		names[p.ID] = name
	}
	var old, staged []string
	for _, p := range temporary {
		if name, ok := names[p.ID]; ok {
			old, staged = append(old, name), append(staged, p.Name)
		}
	}
	switch {
	case len(staged) == 0:
		return err
	case len(staged) < len(run.Partitions):
		return errors.New("a part of the staged rows was dropped")
	}
	return t.client.ReplacePartitions(ctx, t.name, old, staged)
}

// dropStaging drops the staging of a run and of those before it.
func (t *Table) dropStaging(ctx context.Context, run *ledger.Run) error {
	stale := func(name, prefix string) bool {
		rest, ours := strings.CutPrefix(name, prefix)
		digits, _, _ := strings.Cut(rest, "_")
		number, err := strconv.ParseInt(digits, 10, 64)
		// A later number is another machine's, or else from a state folder that was lost.
		return ours && err == nil && (number <= run.Number || !t.ledger.Shared)
	}
	tables, err := t.client.Tables(ctx, t.name.Database)
	for _, name := range tables {
		if err == nil && stale(name, t.stagedTablePrefix()) {
			err = t.client.DropTable(ctx, connector.TableName{Database: t.name.Database, Table: name})
		}
	}
	if err != nil {
		return err
	}
	temporary, err := t.client.Partitions(ctx, t.name, true)
	for _, p := range temporary {
		if err == nil && stale(p.Name, stagedPartitionPrefix) {
			err = t.client.DropPartition(ctx, t.name, p.Name, true)
		}
	}
	return err
}
