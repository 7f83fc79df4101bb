package doris

import (
	"fmt"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/suggest"
)

// binding joins a column of the job to one of the table.
type binding struct {
	from    Column
	to      *connector.Column
	notNull bool
	convert conversion
}

// explain completes an error that goes on from the column's name.
func (b *binding) explain(table *connector.Table, err error) error {
	return fmt.Errorf("column %q of %s %w", b.to.Name, table.Name, err)
}

// match pairs the job's columns with the table's, by name and type.
func match(table *connector.Table, target Target) (bindings []binding, problems []string) {
	for _, from := range target.Columns {
		switch to := table.Column(from.Name); {
		case to == nil:
			problems = append(problems, fmt.Sprintf("it has no column %q%s", from.Name, suggest.Hint(from.Name, columnNames(table))))
		case isBound(bindings, to):
			problems = append(problems, fmt.Sprintf("two columns of the job go to %q, for Doris ignores case", to.Name))
		default:
			b := binding{from, to, to.NotNull || isSketch(to.Type), conversionOf(from.Type, to.Type)}
			if bindings = append(bindings, b); b.convert == nil {
				problems = append(problems, fmt.Sprintf("column %q is %s, but the job gives %s; %s", to.Name, to.Type, from.Type, remedy(from.Type, to.Type)))
			}
		}
	}
	return bindings, problems
}

func isBound(bindings []binding, c *connector.Column) bool {
	return slices.ContainsFunc(bindings, func(b binding) bool { return b.to == c })
}

// bind checks that the table can be loaded with the job's rows. Its error lists every problem.
func bind(table *connector.Table, target Target) ([]binding, error) {
	if why := rangeProblem(table, target); why != "" {
		return nil, misfit(table, []string{why})
	}
	bindings, problems := match(table, target)
	problem := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	mustMerge := target.Grouped && !target.Overwrite
	if mustMerge && table.Model == connector.Unique {
		problem("it is a UNIQUE KEY table, in which a later run would replace a group in place of adding to it; use an AGGREGATE KEY table, or --overwrite")
	}
	for _, b := range bindings {
		switch why := mergeProblem(table.Model, b.from.Merge, b.to.Aggregation); {
		case b.convert == nil || !target.Grouped:
		case why != "" && (mustMerge || b.from.Merge == Plain):
			problem("column %q %s", b.to.Name, why)
		case !mustMerge && table.Model == connector.Unique && b.from.Merge == Plain && !b.to.Key:
			problem("column %q is a key of the job but not of the table, so groups would replace each other", b.to.Name)
		}
	}
	for i := range table.Columns {
		switch c := &table.Columns[i]; {
		case isBound(bindings, c):
		case c.Required:
			problem("column %q is NOT NULL and has no default, but the job does not fill it", c.Name)
		case mustMerge && Merge(c.Aggregation) == replace:
			problem("column %q is REPLACE and the job does not fill it, so each run would reset it", c.Name)
		}
	}
	return bindings, misfit(table, problems)
}

func misfit(table *connector.Table, problems []string) error {
	switch len(problems) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("table %s does not fit the job: %s", table.Name, problems[0])
	}
	return fmt.Errorf("table %s does not fit the job:\n  - %s", table.Name, strings.Join(problems, "\n  - "))
}

func columnNames(table *connector.Table) []string {
	names := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		names[i] = c.Name
	}
	return names
}

func isSketch(t connector.Type) bool { return t.Name == "BITMAP" || t.Name == "HLL" }

// mergeProblem tells why the groups of a later run would not merge with this
// one's in a column, or returns nothing. In a DUPLICATE KEY table queries merge them.
func mergeProblem(model connector.Model, merge Merge, aggregation string) string {
	switch {
	case merge == Finished:
		return "gets a finished value, which a later run's could not be merged with; load the sketch or the sum that it comes from, or use --overwrite"
	case model != connector.Aggregate || string(merge) == aggregation:
		return ""
	case merge == Plain:
		return fmt.Sprintf("is merged by %s in the table, but is a key of the job", aggregation)
	case aggregation == "":
		return fmt.Sprintf("is a key of the table, but the job's values merge by %s", merge)
	}
	return fmt.Sprintf("is merged by %s in the table, but the job's values merge by %s", aggregation, merge)
}

// remedy tells what to do about a pair of types that has no conversion.
func remedy(from column.Type, to connector.Type) string {
	switch {
	case from.IsSketch():
		return "it needs a column of type " + from.String()
	case to.Name == "BITMAP":
		return "build one with to_bitmap() or bitmap_hash64()"
	case to.Name == "HLL":
		return "build one with hll_hash()"
	case to.Name == "DATE" && from.Kind == column.DateTime:
		return "drop the time of day with to_date()"
	}
	for kind := column.Bool; kind <= column.String; kind++ {
		if conversionOf(column.Type{Kind: kind}, to) != nil {
			return "convert it in --columns"
		}
	}
	return "loading that type is not supported"
}
