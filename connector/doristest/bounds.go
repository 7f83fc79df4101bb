package doristest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A partitionClause is PARTITION BY as it was written.
type partitionClause struct {
	partitioning
	names []string
	parts []partitionDefinition
}

type partitionDefinition struct {
	name         string
	tolerant     bool    // IF NOT EXISTS
	isRange      bool    // otherwise a list, and the default one if it has no members
	lower, upper []*expr // lower is nil for LESS THAN, upper for MAXVALUE
	members      [][]*expr
	buckets      int // zero for the table's
	properties   map[string]string
}

func (p *parser) partitionClause() (c partitionClause) {
	if c.auto = p.accept("auto partition by"); !c.auto && !p.accept("partition by") {
		return c
	}
	if c.list = p.accept("list"); !c.list {
		p.expect("range")
	}
	if p.accept("( date_trunc (") {
		c.names = []string{p.name()}
		p.expect(",")
		if c.unit = timeUnit(strings.ToLower(p.text())); !c.unit.valid() {
			p.fail(fmt.Errorf("date_trunc has no unit %q", c.unit))
		}
		p.expect(") )")
	} else {
		c.names = tuple(p, p.name)
	}
	if !p.accept("( )") {
		c.parts = tuple(p, p.partitionDefinition)
	}
	return c
}

func (p *parser) partitionDefinition() partitionDefinition {
	p.expect("partition")
	d := partitionDefinition{tolerant: p.accept("if not exists"), name: p.name()}
	const maxName = 64
	if len(d.name) > maxName || !consistsOf(d.name, letters+digits+"-_") || !consistsOf(d.name[:1], letters) {
		p.fail(dorisErrorf("Incorrect partition name %s", d.name))
	}
	upper := func() []*expr {
		if p.accept("( maxvalue )") {
			return nil
		}
		return tuple(p, p.literal)
	}
	switch {
	case p.accept("values in"):
		d.members = tuple(p, func() []*expr {
			if p.at("(") {
				return tuple(p, p.literal)
			}
			return []*expr{p.literal()}
		})
	case p.accept("values less than"):
		if d.isRange = true; !p.accept("maxvalue") {
			d.upper = upper()
		}
	case p.accept("values ["):
		d.isRange, d.lower = true, tuple(p, p.literal)
		p.expect(",")
		d.upper = upper()
		p.expect(")")
	}
	if p.at("(") {
		d.properties = p.partitionProperties()
	}
	return d
}

func (p *parser) partitionProperties() map[string]string {
	properties := p.properties()
	for key := range properties {
		if key != "replication_num" && key != "replication_allocation" && key != "storage_medium" {
			p.fail(unsupported("the partition property %q", key))
		}
	}
	return properties
}

func (c *partitionClause) bind(s *schema) (partitioning, error) {
	var err error
	if c.columns, err = s.findAll(c.names); err != nil {
		return c.partitioning, err
	}
	for _, at := range c.columns {
		col, autoRange := s.columns[at], c.auto && !c.list
		switch t := col.typ; {
		case at >= s.keys && s.model != duplicateKeys:
			err = dorisErrorf("The partition column must be a key column: %s", col.name)
		case autoRange != (c.unit != "") || autoRange && !t.isTime():
			err = errors.New("auto range partitions, and only they, take date_trunc of a DATE or DATETIME column")
		case autoRange && col.nullable:
			err = errors.New("AUTO RANGE PARTITION doesn't support NULL column")
		case t.bits() == 0 && !t.isTime() && (!c.list || t.size == 0 && t != booleanType || t.kind == kindDecimal):
			err = dorisErrorf("Column[%s] type[%s] cannot be a partition key", col.name, t)
		}
	}
	return c.partitioning, err
}

// define adds a partition as it was written.
func (c *Cluster) define(t *table, d partitionDefinition, temporary bool) error {
	switch {
	case t.partitioning.columns == nil:
		return dorisErrorf("Alter table [%s] failed. Not a partitioned table", t.name)
	case d.tolerant && t.partition(d.name) != nil:
		return nil
	case d.isRange && t.partitioning.list:
		return dorisErrorf(`List partition expected 'VALUES [IN or (("xxx", "xxx"), ...)]'`)
	case !d.isRange && !t.partitioning.list:
		return dorisErrorf(`Range partition expected 'VALUES [LESS THAN or [("xxx" ,...), ("xxx", ...))]'`)
	}
	bind := t.listSpans
	if d.isRange {
		bind = func(d partitionDefinition) ([]span, error) { return t.rangeSpan(d, temporary) }
	}
	spans, err := bind(d)
	if err != nil {
		return err
	}
	p := c.newPartition(t, d.name, spans...)
	p.temporary, p.buckets = temporary, cmp.Or(d.buckets, p.buckets)
	if p.replicas, err = c.parseReplicas(d.properties, p.replicas); err != nil {
		return err
	}
	return c.add(t, p)
}

func (t *table) listSpans(d partitionDefinition) ([]span, error) {
	if d.members == nil {
		return []span{{single: true}}, nil
	}
	var spans []span
	for _, member := range d.members {
		key, err := t.partitionKey(member)
		if err != nil {
			return nil, err
		}
		s := span{lower: key, single: true}
		if slices.ContainsFunc(spans, s.overlaps) {
			return nil, dorisErrorf("Invalid list value format: partition %s has duplicate item", d.name)
		}
		spans = append(spans, s)
	}
	return spans, nil
}

func (t *table) rangeSpan(d partitionDefinition, temporary bool) (spans []span, err error) {
	var s span
	if s.lower, err = t.partitionKey(d.lower); err == nil && d.upper != nil {
		s.upper, err = t.partitionKey(d.upper)
	}
	if err != nil {
		return nil, err
	}
	for _, p := range t.ofKind(temporary) {
		// LESS THAN starts where the last partition below it ends.
		if end := p.spans[0].upper; d.lower == nil && end != nil && s.holds(end) {
			s.lower = end
		}
	}
	if !s.holds(s.lower) {
		return nil, dorisErrorf("Invalid range value format: The lower values must smaller than upper values")
	}
	return []span{s}, nil
}

// partitionKey converts literals. The bound of a range may leave out the last.
func (t *table) partitionKey(literals []*expr) ([]value, error) {
	key := make([]value, len(t.partitioning.columns))
	if len(literals) > len(key) || t.partitioning.list && len(literals) < len(key) {
		return nil, dorisErrorf("partition key desc list size[%d] is not equal to partition column size[%d]", len(literals), len(key))
	}
	for i, e := range literals {
		col := &t.columns[t.partitioning.columns[i]]
		v, err := col.literal(e)
		if err != nil {
			return nil, err
		}
		if v == nil && !col.nullable {
			return nil, dorisErrorf("Can't have null partition is for NOT NULL partition column %s", col.name)
		}
		if t.partitioning.list || compare(v, col.typ.minimum()) != 0 {
			key[i] = v
		}
	}
	return key, nil
}
