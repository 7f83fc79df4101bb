package loaders

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// Extract says what [Export] reads, and where it writes that.
type Extract struct {
	// Table is a table, as database.table. Query, in its place, is a statement.
	Table, Query string
	// Scope limits the table's rows to a date, FROM..TO or a list of partitions.
	Scope string
	// Output is a file, as a target's is. Only Parquet can be loaded again.
	Output string
}

// ExportSummary says what [Export] wrote.
type ExportSummary struct {
	Output  string  `json:"output"`
	Rows    int64   `json:"rows"`
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

func (e *Extract) validate(cluster *configs.Doris) error {
	switch {
	case (e.Table == "") == (strings.TrimSpace(e.Query) == ""):
		return errors.New("an export reads either a table or a query: name one of them")
	case e.Table == "" && e.Scope != "":
		return errors.New("a scope limits a table; limit a query with its own WHERE")
	case !slices.Contains([]string{".parquet", ".csv", ".jsonl"}, strings.ToLower(path.Ext(e.Output))):
		return errors.New("an export needs an output that ends in .parquet, .csv or .jsonl, such as -o rows.parquet")
	case len(cluster.MySQL) == 0:
		return errNeedsMySQL
	}
	return nil
}

var errNeedsMySQL = errors.New("reading from Doris needs a frontend's MySQL address, such as --mysql fe:9030")

// Export streams rows from Doris, sketches included, into a file, which is whole or
// absent. Of the job it uses only the ways to reach Doris and the output.
func Export(ctx context.Context, job *configs.Job, e Extract) (*ExportSummary, error) {
	start := time.Now()
	if err := e.validate(&job.Doris); err != nil {
		return nil, configs.Invalid(err)
	}
	client, err := job.Doris.Connect()
	if err != nil {
		return nil, err
	}
	defer client.Close()

	x := &exporter{ExportSummary: ExportSummary{Output: e.Output}, ctx: ctx, store: storage.New(job.S3, job.TempDir)}
	defer x.close()
	if e.Table != "" {
		err = x.readTable(client, e)
	} else {
		err = doris.ReadQuery(ctx, client, e.Query, x.write)
	}
	if err == nil {
		err = x.file.Commit()
	}
	if err != nil {
		return nil, err
	}
	x.Bytes, x.Seconds = x.file.Size(), time.Since(start).Seconds()
	return &x.ExportSummary, nil
}

type exporter struct {
	ExportSummary
	ctx    context.Context
	store  *storage.Store
	file   *sink.File // nil until the first batch tells the columns' types
	encode sink.Encoder
	// numberings are those of a table's columns, by name in lower case.
	numberings map[string]column.Numbering
}

func (x *exporter) readTable(client *connector.Client, e Extract) error {
	name, err := connector.ParseTableName(e.Table)
	if err != nil {
		return configs.Invalid(err)
	}
	table, err := client.Describe(x.ctx, name)
	if err != nil {
		return err
	}
	part, err := doris.PartOf(x.ctx, client, table, strings.TrimSpace(e.Scope))
	if err != nil {
		return err
	}
	history, err := ledger.Fetch(x.ctx, client, name)
	if err == nil {
		x.numberings = history.Numberings(new(ledger.Run))
	} else if !errors.Is(err, connector.ErrNoTable) && !errors.Is(err, connector.ErrDenied) {
		return err
	}
	return doris.ReadTable(x.ctx, client, table.Columns, part, x.write)
}

func (x *exporter) write(names []string, b *column.Batch) error {
	if x.file == nil {
		if err := x.create(names, b); err != nil {
			return err
		}
	}
	if x.Rows += int64(b.Rows); b.Rows == 0 {
		return nil
	}
	encoded, err := x.encode(b)
	if err != nil {
		return err
	}
	return x.file.Write(encoded)
}

func (x *exporter) create(names []string, b *column.Batch) (err error) {
	columns, seen := make([]sink.Column, len(names)), map[string]bool{}
	for i, name := range names {
		if seen[strings.ToLower(name)] {
			return configs.Invalid(fmt.Errorf("two columns of the result are named %q; rename one with AS", name))
		}
		columns[i], seen[strings.ToLower(name)] = sink.Column{Name: name, Type: b.Columns[i].Type}, true
		if n := x.numberings[strings.ToLower(name)]; n.Dictionary != "" {
			columns[i].Numbering = &n
		}
	}
	if x.file, err = sink.CreateFile(x.ctx, x.store, x.Output, columns); err == nil {
		x.encode = x.file.Encoder()
	}
	return err
}

func (x *exporter) close() {
	if x.file != nil {
		x.file.Abort()
	}
}
