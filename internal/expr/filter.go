package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Filter is a parsed condition on the rows of the input.
type Filter struct{ tests []equality }

type equality struct {
	name *syntax
	text string
}

var equalityForm = regexp.MustCompile(`^\s*(\w+)\s*=\s*(?:'([^'\\]*)'|(-?\d+))\s*$`)

// ParseFilter reads conditions that must all hold. It ignores the empty ones, and
// returns nil if there is no other.
func ParseFilter(conditions ...string) (*Filter, error) {
	f := new(Filter)
	for _, source := range conditions {
		whole := place{source, 0, len(source)}
		if match := equalityForm.FindStringSubmatch(source); match != nil {
			f.tests = append(f.tests, equality{&syntax{place: whole, path: match[1:2]}, match[2] + match[3]})
		} else if source != "" {
			return nil, whole.errorf("a filter has the form name = 'text' or name = 123")
		}
	}
	if len(f.tests) == 0 {
		return nil, nil
	}
	return f, nil
}

func (b *binder) filter(f *Filter) error {
	for _, test := range f.tests {
		arg, err := b.onRows(test.name)
		if err != nil {
			return err
		}
		b.plan.Canonical += fmt.Sprintf(" %q=%q", strings.ToLower(test.name.path[0]), test.text)
		b.plan.filter = append(b.plan.filter, eachRow(column.Type{Kind: column.Bool}, func(out *column.Vector, args []*column.Vector, row int) error {
			out.AppendWord(column.BoolWord(string(args[0].AppendText(nil, row)) == test.text))
			return nil
		}, arg))
	}
	return nil
}

// filtered returns an evaluator that gives next the rows in which test is true.
func filtered(test *node, next Evaluator) Evaluator {
	step := newSteps([]*node{test})[0]
	var flat column.Vector
	var rows []uint32
	return func(in *column.Batch, emit func(*column.Batch) error) error {
		passes, err := step.run(in)
		if err != nil {
			return err
		}
		rows = rows[:0]
		for row, pass := range passes.Flat(&flat).Words {
			if pass != 0 {
				rows = append(rows, uint32(row))
			}
		}
		if len(rows) == 0 {
			return nil
		}
		kept := &column.Batch{Rows: len(rows)}
		for _, v := range in.Columns {
			if v.Elements != nil {
				return errors.New("a filter cannot be combined with explode")
			}
			kept.Columns = append(kept.Columns, new(column.Vector))
			kept.Columns[len(kept.Columns)-1].Select(v, rows)
		}
		err = next(kept, emit)
		if fault, ok := errors.AsType[*RowError](err); ok {
			fault.Row = int(rows[fault.Row])
		}
		return err
	}
}
