package doris

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
)

// PartOf returns the rows of a table that a scope names, in the words of an overwrite:
// a date, FROM..TO, partitions, or "all", which is also what no text means. Unlike an
// overwrite's, it need not be made of whole partitions.
func PartOf(ctx context.Context, client *connector.Client, table *connector.Table, text string) (connector.Part, error) {
	part, _, err := narrow(ctx, client, table, text)
	return part, err
}

// narrow is [PartOf], with the same rows as a scope whose sources are yet to be set.
func narrow(ctx context.Context, client *connector.Client, table *connector.Table, text string) (connector.Part, *scope, error) {
	part, s := connector.Part{Table: table.Name}, &scope{text: text}
	if text == "" || isWhole(text) {
		return part, s, nil
	}
	layout, err := client.Partitioning(ctx, table.Name)
	if err != nil {
		return part, nil, err
	}
	for _, name := range layout.Columns {
		if table.Column(name) == nil {
			return part, nil, fmt.Errorf("%s is partitioned by %s, which a scope cannot go by", table.Name, name)
		}
		s.keys, s.terms = append(s.keys, table.Column(name)), append(s.terms, name)
	}
	when, isTime, fault := parseSpan(text)
	switch {
	case fault != nil:
	case isTime:
		part.Where, fault = s.chooseSpan(table, when)
	case len(s.keys) == 0:
		fault = errors.New("it is no date such as 2026-03-01, and the table has no partitions")
	default:
		existing, err := client.Partitions(ctx, table.Name, false)
		if err != nil {
			return part, nil, err
		}
		fault = s.chooseNamed(existing)
		part.Partitions = s.names()
	}
	if fault != nil {
		return part, nil, configs.Invalid(fmt.Errorf("the scope %s does not fit %s: %w", text, table.Name, fault))
	}
	return part, s, nil
}

// chooseSpan goes by the partition column or, unless there is just one, by the first date.
func (s *scope) chooseSpan(table *connector.Table, when span) ([]connector.Condition, error) {
	if len(s.keys) != 1 {
		i := slices.IndexFunc(table.Columns, func(c connector.Column) bool { return kindOf(c.Type) == timeKey })
		if i < 0 {
			return nil, errors.New("the table has no DATE or DATETIME column")
		}
		s.keys = []*connector.Column{&table.Columns[i]}
	}
	key := s.keys[0]
	if when.hourly && key.Type.Name == "DATE" {
		return nil, fmt.Errorf("%s is a DATE, which is wider than an hour", key.Name)
	}
	from, to := when.from.Format(keyLayout(key.Type, when)), when.to.Format(keyLayout(key.Type, when))
	s.partitions = []connector.Partition{{Lower: connector.Key{from}, Upper: connector.Key{to}}}
	return []connector.Condition{{Column: key.Name, Is: connector.AtLeast, Value: from}, {Column: key.Name, Is: connector.Below, Value: to}}, nil
}
