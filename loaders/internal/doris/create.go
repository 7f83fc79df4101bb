package doris

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
)

const (
	// longestKey is the most that a VARCHAR holds. A key cannot be a STRING, and a
	// value takes no more room for its column being wide.
	longestKey = 65533
	// buckets spread a partition over some cores, and keep tablets few over years of days.
	buckets = 8
)

// describeOrCreate describes the target's table, which it first creates if it is missing.
func describeOrCreate(ctx context.Context, client *connector.Client, target Target) (table *connector.Table, created bool, err error) {
	if table, err = client.Describe(ctx, target.Table); !errors.Is(err, connector.ErrNoTable) {
		return table, false, err
	}
	definition, err := Define(target)
	if err == nil {
		err = client.CreateTable(ctx, definition)
	}
	if err != nil {
		return nil, false, fmt.Errorf("cannot create the missing table: %w", err)
	}
	table, err = client.Describe(ctx, target.Table)
	return table, true, err
}

// Define designs a table for a target, or says why the target would not load into it.
//
// Groups that can merge get an aggregate table. All else gets one that keeps every
// row, sorted by the job's keys or else by one column. The first date among the keys
// makes a partition for each day, or for each hour if hours are overwritten. A table that
// is split by id range has no partitions, and the range alone chooses a row's bucket.
func Define(target Target) (connector.Definition, error) {
	d := connector.Definition{Table: connector.Table{Name: target.Table, Model: connector.Duplicate}, Buckets: buckets}
	if target.Grouped && !slices.ContainsFunc(target.Columns, func(c Column) bool { return c.Merge == Finished }) {
		d.Model = connector.Aggregate
	}
	var values []connector.Column
	ranges := target.rangeKey()
	for i, from := range target.Columns {
		to := connector.Column{Name: from.Name, Type: storedAs(from.Type)}
		switch {
		case !target.isKey(i):
			if d.Model == connector.Aggregate {
				to.Aggregation = string(from.Merge)
			}
			if to.Aggregation != "" && to.Type.Name == "BOOLEAN" { // which has no MIN or MAX
				to.Type.Name = "TINYINT"
			}
			values = append(values, to)
			continue
		case !canBeKey(from.Type):
			return d, fmt.Errorf("the key %q is a %s, which Doris takes in no key; cast it to a DECIMAL", from.Name, from.Type)
		case to.Type.Name == "STRING":
			to.Type = connector.Type{Name: "VARCHAR", Size: longestKey}
		case d.PartitionBy == "" && ranges == "" && (from.Type.Kind == column.Date || from.Type.Kind == column.DateTime && (target.Grouped || target.byTime())):
			d.PartitionBy, d.Unit, to.NotNull = to.Name, "day", true
		}
		to.Key = true
		d.Columns = append(d.Columns, to)
	}
	if d.Model == connector.Aggregate {
		if len(d.Columns) == 0 {
			return d, errors.New("an aggregate table needs a key, and the job has none; add one, if only a constant such as scope='all'")
		}
		// A partition has few values of its own column, so that would fill few buckets.
		for _, key := range d.Columns {
			if key.Name != d.PartitionBy || len(d.Columns) == 1 {
				d.HashBy = append(d.HashBy, key.Name)
			}
		}
	}
	if ranges != "" {
		if d.HashBy = []string{ranges}; target.Scope != "" && !isWhole(target.Scope) {
			return d, fmt.Errorf("a table that is split by id range has no partitions to overwrite %s in; append to it, or overwrite all", target.Scope)
		}
	}
	if when, _, _ := parseSpan(target.Scope); when.hourly {
		d.Unit = when.unit()
	}
	if d.PartitionBy == "" && target.Scope != "" && !isWhole(target.Scope) {
		return d, fmt.Errorf("it would have no partitions to overwrite %s in; that takes a DATE or DATETIME key", target.Scope)
	}
	d.Columns = append(d.Columns, values...)
	_, err := bind(&d.Table, target)
	return d, err
}

// isKey reports whether a column of the job is a key of the table that is made for it.
func (t Target) isKey(i int) bool {
	if t.Grouped {
		return t.Columns[i].Merge == Plain
	}
	key := -1
	if t.byTime() {
		key = slices.IndexFunc(t.Columns, func(c Column) bool { return c.Type.Kind == column.Date })
		if key < 0 {
			key = slices.IndexFunc(t.Columns, func(c Column) bool { return c.Type.Kind == column.DateTime })
		}
	}
	if key < 0 {
		key = slices.IndexFunc(t.Columns, func(c Column) bool { return canBeKey(c.Type) })
	}
	return i == key
}

// byTime reports whether the target overwrites days or hours.
func (t Target) byTime() bool {
	_, isTime, _ := parseSpan(t.Scope)
	return isTime
}

func canBeKey(t column.Type) bool { return !t.IsFloat() && !t.IsSketch() }

// storedAs returns the type in Doris that holds every value of t.
func storedAs(t column.Type) connector.Type {
	switch t.Kind {
	case column.Uint64:
		return connector.Type{Name: "LARGEINT"}
	case column.Decimal:
		return connector.Type{Name: "DECIMAL", Size: int(t.Precision), Scale: int(t.Scale)}
	case column.DateTime:
		return connector.Type{Name: "DATETIME", Scale: int(t.Scale)}
	case column.Null, column.Binary:
		return connector.Type{Name: "STRING"}
	}
	return connector.Type{Name: t.String()}
}
