package doris

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/memory"
)

// grace is how long an interrupted run may take to abort what is open and say so in the ledger.
const grace = 10 * time.Second

// Options say how a table is reached and where its ledger is.
type Options struct {
	Connection connector.Config
	StateDir   string
	// StateLasts is the user's word that the state folder outlives the process's machine.
	StateLasts bool
	// Create lets the table be missing until [Table.Open].
	Create bool
	// Reload is the user's word that rows which a lost ledger's load sent are wanted again.
	Reload bool
	// Preview takes no lock and changes nothing. It serves [Table.Plan] alone.
	Preview bool
	// Rows wait in memory from Budget, and then in TempDir or else the system's folder.
	Budget  *memory.Budget
	TempDir string
	// Waiting, unless it is nil, is called before a wait for an earlier run's lease.
	Waiting func()
}

// Table is a table that is locked for one run.
type Table struct {
	options Options
	name    connector.TableName
	ledger  *ledger.Ledger
	client  *connector.Client
	sender  *connector.Client // has the transport and the batch size of the run
	// lasting is for the steps that should not be broken off. It ends a little after the run's context.
	lasting context.Context
	release func()

	described *connector.Table // nil if it is missing
	unshared  error            // why the ledger is not in Doris too
	// partitions is what the table had when it was locked, or after its last run was settled.
	partitions []connector.Partition
	// Settled is the run that Lock found open, if it then turned out to be done.
	Settled *ledger.Run
}

// Lock takes a table's lock. [Table.Attach] must come next.
func Lock(ctx context.Context, name connector.TableName, options Options) (t *Table, err error) {
	t = &Table{options: options, name: name}
	if t.client, err = connector.New(options.Connection); err != nil {
		return nil, configs.Invalid(err)
	}
	open := ledger.Lock
	if options.Preview {
		open = ledger.Preview
	}
	if t.ledger, err = open(options.StateDir, name.String(), addresses(options.Connection)); err != nil {
		return nil, errors.Join(err, t.client.Close())
	}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			cancel()
		case <-lasting.Done():
		}
	})
	t.sender, t.lasting, t.release = t.client, lasting, func() { stop(); cancel() }
	return t, nil
}

func addresses(config connector.Config) (all []string) {
	for _, address := range slices.Concat(config.HTTP, config.MySQL) {
		if _, rest, ok := strings.Cut(address, "://"); ok {
			address = rest
		}
		all = append(all, strings.ToLower(strings.Trim(address, "/ ")))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Close lets go of the table.
func (t *Table) Close() {
	t.release()
	t.ledger.Close()
	t.client.Close()
	t.closeSender()
}

func (t *Table) closeSender() {
	if t.sender != t.client {
		t.sender.Close()
	}
}

// Conclude notes for the status how a target's attempt has ended.
func (t *Table) Conclude(key ledger.Key, failure error) {
	_ = t.ledger.Conclude(key, failure) // no load depends on the note
}

// Attach connects, and brings the ledger up to date with its copy in Doris.
func (t *Table) Attach(ctx context.Context) (err error) {
	switch t.described, err = t.client.Describe(ctx, t.name); {
	case errors.Is(err, connector.ErrNoTable) && t.options.Create:
	case errors.Is(err, connector.ErrNoTable):
		return fmt.Errorf("%w; --create-table, or create_table in a job file, makes it", err)
	case err != nil:
		return err
	}
	chain, err := t.openChain(ctx)
	if err != nil {
		return err
	}
	if t.unshared != nil && t.ledger.Shared {
		return t.refuse(fmt.Errorf("its ledger is kept in Doris, where other machines may have added to it, and cannot be read: %w", t.unshared))
	}
	if t.described != nil && !isRepeatable(t.described) {
		if err := t.ledger.CheckCluster(t.unshared == nil); err != nil {
			return t.explain(err)
		}
	}
	if err := t.ledger.Attach(ctx, chain); err != nil || t.described == nil {
		return t.explain(err)
	}
	return t.checkName(ctx)
}

// checkName keeps a table from getting a second ledger under another spelling, where
// Doris ignores case (lower_case_table_names).
func (t *Table) checkName(ctx context.Context) (err error) {
	if len(t.ledger.Runs) > 0 {
		return nil
	}
	var listed []string
	if t.client.HasSQL() {
		if listed, err = t.client.Tables(ctx, t.name.Database); err != nil && !errors.Is(err, connector.ErrDenied) {
			return err
		}
	}
	i := slices.IndexFunc(listed, func(name string) bool { return strings.EqualFold(name, t.name.Table) })
	if i >= 0 && !slices.Contains(listed, t.name.Table) {
		return configs.Invalid(t.refuse(fmt.Errorf("its loads are recorded by name, so write that as Doris lists it: %s",
			connector.TableName{Database: t.name.Database, Table: listed[i]})))
	}
	for _, other := range t.ledger.Namesakes() {
		if name, _ := connector.ParseTableName(other); !slices.Contains(listed, name.Table) {
			return t.refuse(fmt.Errorf("%s has been loaded, and may be the same table. If it is, write it so; if not, give this one a --state-dir of its own", other))
		}
	}
	return nil
}

// openChain returns nil if the ledger cannot be in Doris, or is only previewed and not there yet.
func (t *Table) openChain(ctx context.Context) (*ledger.Chain, error) {
	if !t.client.HasSQL() {
		t.unshared = errors.New("there is no --mysql")
		return nil, nil
	}
	open := ledger.OpenChain
	if t.options.Preview {
		open = ledger.FindChain
	}
	chain, err := open(ctx, t.client, t.name.Database, ledger.ChainOf(t.name))
	switch {
	case errors.Is(err, connector.ErrDenied):
		t.unshared, err = err, nil
	case errors.Is(err, connector.ErrNoTable) && t.options.Preview:
		err = nil
	}
	return chain, err
}

// checkLasting refuses an append that a repeat would corrupt, if its ledger may be lost.
func (t *Table) checkLasting() error {
	if t.unshared == nil || t.options.StateLasts || isRepeatable(t.described) {
		return nil
	}
	remedy := "Add --mysql to keep it in Doris too"
	if t.client.HasSQL() {
		remedy = fmt.Sprintf("Let the user create, read and load %s.%s to keep it in Doris too (%v)", t.name.Database, ledger.TableName, t.unshared)
	}
	return configs.Invalid(t.refuse(fmt.Errorf("a second load of a file would count twice there, and the record of loaded files would be only in %s, "+
		"which a fresh container lacks. %s, or name a folder that lasts with --state-dir", t.options.StateDir, remedy)))
}

// isRepeatable reports whether loading the same rows again leaves a table as it is.
func isRepeatable(table *connector.Table) bool {
	return table != nil && table.Model == connector.Aggregate && !slices.ContainsFunc(table.Columns, func(c connector.Column) bool {
		return !slices.Contains([]Merge{Plain, BitmapUnion, HLLUnion, Min, Max}, Merge(c.Aggregation))
	})
}

func (t *Table) refuse(why error) error { return t.explain(ledger.Refuse(why)) }

// explain names the table in a refusal.
func (t *Table) explain(err error) error {
	if errors.Is(err, ledger.ErrRefused) {
		return fmt.Errorf("cannot load %s: %w", t.name, err)
	}
	return err
}

// use has rows travel as a run's must, which may have begun under other settings.
func (t *Table) use(via connector.Transport, batchBytes int64) error {
	if _, bytes := t.sender.BatchLimits(); via == t.sender.Transport() && batchBytes == bytes {
		return nil
	}
	config := t.options.Connection
	config.Transport, config.BatchBytes = via, batchBytes
	sender, err := connector.New(config)
	if err != nil {
		return fmt.Errorf("the open run of %s must be finished as it began: %w", t.name, err)
	}
	t.closeSender()
	t.sender = sender
	return nil
}
