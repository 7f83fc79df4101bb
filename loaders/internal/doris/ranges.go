package doris

import (
	"context"
	"fmt"
	"strings"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/expr"
)

// Doris's orthogonal_bitmap_* functions count in each tablet and add the counts up. They
// are right only if all rows that hold an id are in one tablet. The checks here see to that.

// rangeKey returns the name of the job's column that splits it by id range, if it has one.
func (t Target) rangeKey() string {
	for _, c := range t.Columns {
		if expr.RangeSize(c.Name) != "" {
			return c.Name
		}
	}
	return ""
}

// rangeProblem tells how a table is split otherwise than the job, or returns nothing.
func rangeProblem(table *connector.Table, target Target) string {
	var ours, theirs string
	for _, c := range target.Columns {
		ours += expr.RangeSize(c.Name)
	}
	for _, c := range table.Columns {
		theirs += expr.RangeSize(c.Name)
	}
	switch {
	case ours == theirs:
		return ""
	case theirs == "":
		return fmt.Sprintf("it is not split by id range, as it has no column id_range_%s; load a new table, which --create-table makes", ours)
	}
	return fmt.Sprintf("it is split by ranges of %s ids, and any other split would count an id twice; use --id-range %[1]s", theirs)
}

// checkRanges makes sure that a table keeps each of a job's id ranges in one tablet.
func checkRanges(ctx context.Context, client *connector.Client, table *connector.Table, target Target) error {
	key := target.rangeKey()
	if key == "" {
		return nil
	}
	if !client.HasSQL() {
		return fmt.Errorf("to check that %s is distributed by %s, give a frontend's MySQL address too, such as --mysql fe:9030", table.Name, key)
	}
	hashed, err := client.HashedBy(ctx, table.Name)
	if err != nil {
		return err
	}
	partitioning, err := client.Partitioning(ctx, table.Name)
	if err != nil {
		return err
	}
	var problems []string
	if len(hashed) != 1 || !strings.EqualFold(hashed[0], key) {
		problems = append(problems, fmt.Sprintf("it is not DISTRIBUTED BY HASH(%s), so orthogonal_bitmap_* would count an id once in each bucket", key))
	}
	if len(partitioning.Columns) > 0 {
		problems = append(problems, "it has partitions, so orthogonal_bitmap_* would count an id once in each of them")
	}
	return misfit(table, problems)
}
