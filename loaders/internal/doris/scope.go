package doris

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/suggest"
)

// scope is what an overwrite replaces.
type scope struct {
	text string
	// partitions are none if it is the whole table. One without an ID is yet to be made.
	partitions []connector.Partition
	// keys are the partition columns, and sources the job's columns that fill them.
	keys    []*connector.Column
	sources []int
	// terms are the keys as a filter on the input writes them.
	terms []string
	// condition keeps the rows that are inside, in the column language.
	condition string

	// rows counts what the job has made. If they are distinct, the table merges none of them.
	rows     atomic.Int64
	distinct bool
}

func isWhole(scope string) bool { return strings.EqualFold(scope, "all") }

func (s *scope) names() (names []string) {
	for _, p := range s.partitions {
		names = append(names, p.Name)
	}
	return names
}

// resolve finds the partitions that make up a scope, exactly.
func (t *Table) resolve(ctx context.Context, text string, target Target) (*scope, error) {
	s := &scope{text: text, distinct: target.Grouped && !slices.ContainsFunc(target.Columns, func(c Column) bool {
		return c.Merge == Plain && !t.described.Column(c.Name).Key
	})}
	if isWhole(text) {
		return s, nil
	}
	layout, err := t.client.Partitioning(ctx, t.name)
	if err != nil {
		return nil, err
	}
	existing, err := t.client.Partitions(ctx, t.name, false)
	if err != nil {
		return nil, err
	}
	if err := s.choose(t.described, layout, existing, target); err != nil {
		return nil, configs.Invalid(fmt.Errorf("cannot overwrite %s of %s: %w", text, t.name, err))
	}
	return s, nil
}

func (s *scope) choose(table *connector.Table, layout connector.Partitioning, existing []connector.Partition, target Target) error {
	if len(layout.Columns) == 0 {
		return errors.New("the table has no partitions, so only --overwrite all can replace its rows")
	}
	for _, name := range layout.Columns {
		source := slices.IndexFunc(target.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
		if source < 0 {
			return fmt.Errorf("the job does not fill the partition column %q", name)
		}
		s.keys, s.sources = append(s.keys, table.Column(name)), append(s.sources, source)
		s.terms = append(s.terms, name)
		if source < len(target.Sources) {
			s.terms[len(s.terms)-1] = target.Sources[source]
		}
	}
	when, isTime, err := parseSpan(s.text)
	switch {
	case err != nil:
		return err
	case !isTime:
		return s.chooseNamed(existing)
	case len(s.keys) > 1:
		return errors.New("the table is partitioned by several columns, so name the partitions")
	}
	c := calendar{span: when, layout: layout, keyLayout: keyLayout(s.keys[0].Type, when)}
	if s.partitions, err = c.partitions(existing); err == nil {
		s.condition = fmt.Sprintf("%[1]s >= %[2]s AND %[1]s < %[3]s", s.terms[0], literal(s.keys[0], c.key(c.from)), literal(s.keys[0], c.key(c.to)))
	}
	return err
}

func (s *scope) chooseNamed(existing []connector.Partition) error {
	var conditions []string
	for name := range strings.SplitSeq(s.text, ",") {
		name = strings.TrimSpace(name)
		named := func(p connector.Partition) bool { return strings.EqualFold(p.Name, name) }
		i := slices.IndexFunc(existing, named)
		switch {
		case i < 0:
			return fmt.Errorf("%q is neither a date such as 2026-03-01 nor one of its partitions%s", name, suggest.Hint(name, (&scope{partitions: existing}).names()))
		case existing[i].Upper == nil && existing[i].Members == nil:
			return fmt.Errorf("%s is the default partition, which only --overwrite all can replace", name)
		case !slices.ContainsFunc(s.partitions, named):
			s.partitions, conditions = append(s.partitions, existing[i]), append(conditions, s.conditionOf(existing[i]))
		}
	}
	s.condition = strings.Join(conditions, " OR ")
	return nil
}
