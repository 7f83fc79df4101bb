package loaders

import (
	"context"
	"fmt"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
)

// Mapping is where keys are that have their ids already.
type Mapping struct {
	// Table is in Doris, as database.table. Without one they are in the job's source.
	Table string
	// Key and ID are columns. For files, they can be expressions.
	Key, ID string
}

// Import adds a mapping's pairs as one step, or none of them, and loads them into the
// database if there is one. Those that the dictionary has are skipped, and the others
// need ids above all of its own.
func (d *Dictionary) Import(ctx context.Context, m Mapping) (err error) {
	pairs := d.local.NewImport()
	defer pairs.Close()
	add := func(b *column.Batch) error { return pairs.Add(b.Columns[0], b.Columns[1]) }
	if m.Table != "" {
		err = d.readMapping(ctx, m, add)
	} else {
		columns := fmt.Sprintf("%s=%s, %s=%s", DictionaryKey, m.Key, DictionaryID, m.ID)
		err = d.run.consume(ctx, columns, func(t *target) error { return d.run.reconcile(ctx, t, nil) }, add)
	}
	if err != nil {
		return err
	}
	var claim dictionary.Publish
	if d.mirror != nil {
		claim = d.mirror.Claim
	}
	change, err := pairs.Commit(ctx, claim)
	d.summary.Mark, d.summary.Keys, d.summary.Added = change.After.String(), change.After.Keys, change.After.Keys-change.Before.Keys
	if err != nil || d.mirror == nil {
		return err
	}
	return d.mirror.Push(ctx)
}

func (d *Dictionary) readMapping(ctx context.Context, m Mapping, use func(*column.Batch) error) error {
	name, err := connector.ParseTableName(m.Table)
	if err != nil {
		return configs.Invalid(err)
	}
	if err := d.connect(); err != nil {
		return err
	}
	table, err := d.client.Describe(ctx, name)
	if err != nil {
		return err
	}
	var columns []connector.Column
	for _, wanted := range []string{m.Key, m.ID} {
		c := table.Column(wanted)
		if c == nil {
			return configs.Invalid(fmt.Errorf("table %s has no column %q; name its columns with --key and --id", name, wanted))
		}
		columns = append(columns, *c)
	}
	return doris.ReadTable(ctx, d.client, columns, connector.Part{Table: name}, func(_ []string, b *column.Batch) error { return use(b) })
}
