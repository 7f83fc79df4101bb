package doristest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A partitionClause is PARTITION BY as it was written.
type partitionClause struct {
	auto, list bool
	columns    []string
	truncated  bool // the column is inside date_trunc
	parts      []partitionDefinition
}

type partitionDefinition struct {
	lower, upper []*expr   // of a range; lower is nil for LESS THAN, upper for MAXVALUE
	members      [][]*expr // of a list
}

func (p *parser) partitionClause() partitionClause {
	c := partitionClause{auto: p.accept("auto partition by")}
	if !c.auto && !p.accept("partition by") {
		return c
	}
	if c.list = p.accept("list"); !c.list {
		p.expect("range")
	}
	if c.truncated = p.accept("( date_trunc ("); c.truncated {
		c.columns = []string{p.name()}
		p.expect(",")
		units := []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second"}
		if unit := p.text(); !slices.Contains(units, strings.ToLower(unit)) {
			p.fail(fmt.Errorf("date_trunc takes one of %v, not %q", units, unit))
		}
		p.expect(") )")
	} else {
		c.columns = tuple(p, p.name)
	}
	if !p.accept("( )") {
		c.parts = tuple(p, func() partitionDefinition { return p.partitionDefinition(c.list) })
	}
	return c
}

func (p *parser) partitionDefinition(isList bool) (d partitionDefinition) {
	p.expect("partition")
	p.name()
	p.expect("values")
	switch {
	case isList:
		p.expect("in")
		d.members = tuple(p, func() []*expr {
			if p.at("(") {
				return tuple(p, p.literal)
			}
			return []*expr{p.literal()}
		})
	case p.accept("less than"):
		if p.acceptOne("maxvalue", "( maxvalue )") == "" {
			d.upper = tuple(p, p.literal)
		}
	default:
		p.expect("[")
		d.lower = tuple(p, p.literal)
		p.expect(",")
		d.upper = tuple(p, p.literal)
		p.expect(")")
	}
	return d
}

// A partitioning decides which rows a table has a place for. The rows
// themselves are not kept apart.
type partitioning struct {
	columns []int // none if every row has a place
	spans   []span
}

// A span is the keys from lower up to upper, where nil is no bound; or, for a
// member of a list, the key lower alone.
type span struct {
	lower, upper []value
	single       bool
}

func compareKeys(a, b []value) int { return slices.CompareFunc(a, b, compare) }

func (s span) holds(key []value) bool {
	order := compareKeys(key, s.lower)
	if s.single {
		return order == 0
	}
	return order >= 0 && (s.upper == nil || compareKeys(key, s.upper) < 0)
}

func (p partitioning) admits(row []value) bool {
	key := make([]value, len(p.columns))
	for i, at := range p.columns {
		key[i] = row[at]
	}
	return len(key) == 0 || slices.ContainsFunc(p.spans, func(s span) bool { return s.holds(key) })
}

func (c *partitionClause) bind(s *schema) (p partitioning, err error) {
	if p.columns, err = s.findAll(c.columns); err != nil {
		return p, err
	}
	for _, at := range p.columns {
		if err := c.checkColumn(&s.columns[at], at < s.keys || s.model == duplicateKeys); err != nil {
			return p, err
		}
	}
	key := func(literals []*expr) []value {
		if len(literals) > len(p.columns) {
			err = errors.New("a partition has more values than there are partition columns")
		}
		var values []value
		for i := 0; i < len(literals) && err == nil; i++ {
			var v value
			v, err = s.columns[p.columns[i]].literal(literals[i])
			values = append(values, v)
		}
		return values
	}
	var spans []span
	for i, d := range c.parts {
		for _, member := range d.members {
			spans = append(spans, span{lower: key(member), single: true})
		}
		if !c.list {
			spans = append(spans, span{lower: key(d.lower), upper: key(d.upper)})
			if d.lower == nil && i > 0 {
				spans[i].lower = spans[i-1].upper
			}
		}
	}
	if err != nil {
		return p, err
	}
	for i, next := range spans {
		overlaps := func(s span) bool { return s.holds(next.lower) || next.holds(s.lower) }
		if !next.holds(next.lower) || slices.ContainsFunc(spans[:i], overlaps) {
			return p, errors.New("a partition is empty or is intersected with another")
		}
	}
	if c.auto {
		return partitioning{}, nil
	}
	p.spans = spans
	return p, nil
}

func (c *partitionClause) checkColumn(col *column, isKey bool) error {
	switch t, autoRange := col.typ, c.auto && !c.list; {
	case !isKey:
		return dorisErrorf("The partition column must be a key column: %s", col.name)
	case autoRange != c.truncated || autoRange && !t.isTime():
		return errors.New("auto range partitions, and only they, take date_trunc of a DATE or DATETIME column")
	case autoRange && col.nullable:
		return errors.New("AUTO RANGE PARTITION doesn't support NULL column")
	case t.bits() == 0 && !t.isTime() && (!c.list || t.size == 0 && t != booleanType || t.kind == kindDecimal):
		return dorisErrorf("Column[%s] type[%s] cannot be a partition key", col.name, t)
	}
	return nil
}
