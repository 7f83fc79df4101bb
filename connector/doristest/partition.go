package doristest

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"
)

// A partitioning is the rule by which a table's rows are divided.
type partitioning struct {
	columns    []int // none if the table is one partition
	auto, list bool
	unit       timeUnit // the width of an automatic range
}

// A span is the keys from lower up to upper; or, for a member of a list, the
// key lower alone. NULL stands for the least value, and a nil upper for MAXVALUE.
type span struct {
	lower, upper []value
	single       bool
}

func compareKeys(a, b []value) int { return slices.CompareFunc(a, b, compare) }

func compareSpans(a, b span) int { return compareKeys(a.lower, b.lower) }

func (s span) holds(key []value) bool {
	order := compareKeys(key, s.lower)
	if s.single {
		return order == 0
	}
	return order >= 0 && (s.upper == nil || compareKeys(key, s.upper) < 0)
}

func (s span) overlaps(other span) bool { return s.holds(other.lower) || other.holds(s.lower) }

type partition struct {
	id        int64
	name      string
	temporary bool
	spans     []span // one range, or a list; a default list partition has the one key nil

	version   int64
	changed   time.Time
	written   []time.Time // loads that compaction has not yet merged
	displaced bool        // by TRUNCATE or REPLACE
	rows      [][]value
	byKey     map[string]int // positions in rows
}

func (p *partition) overlaps(other *partition) bool {
	return slices.ContainsFunc(p.spans, func(s span) bool { return slices.ContainsFunc(other.spans, s.overlaps) })
}

func (c *Cluster) newPartition(name string, temporary bool, spans ...span) *partition {
	return &partition{id: c.newID(), name: name, temporary: temporary, spans: spans, version: 1, changed: c.now}
}

// ofKind returns the temporary partitions, or the others.
func (t *table) ofKind(temporary bool) []*partition {
	return slices.DeleteFunc(slices.Clone(t.partitions), func(p *partition) bool { return p.temporary != temporary })
}

// partition finds a partition of either kind, since they share their names.
func (t *table) partition(name string) *partition {
	if at := slices.IndexFunc(t.partitions, func(p *partition) bool { return p.name == name }); at >= 0 {
		return t.partitions[at]
	}
	return nil
}

func (t *table) add(p *partition) error {
	if t.partition(p.name) != nil {
		return dorisErrorf("Duplicate partition name %s", p.name)
	}
	for _, other := range t.partitions {
		if other.temporary != p.temporary || !p.overlaps(other) {
			continue
		}
		if t.partitioning.list {
			return dorisErrorf("Invalid list value format: a key of %s is conflict with current partition %s", p.name, other.name)
		}
		return dorisErrorf("Range %s is intersected with range: %s", t.shownRange(p), t.shownRange(other))
	}
	at, _ := slices.BinarySearchFunc(t.partitions, p, func(a, b *partition) int { return compareSpans(a.spans[0], b.spans[0]) })
	t.partitions = slices.Insert(t.partitions, at, p)
	return nil
}

func (t *table) drop(doomed ...*partition) {
	t.partitions = slices.DeleteFunc(t.partitions, func(p *partition) bool { return slices.Contains(doomed, p) })
}

// partitionNames is a PARTITION clause. Without names it means all that are not
// temporary.
type partitionNames struct {
	names     []string
	temporary bool
}

func (p *parser) partitionNames() partitionNames {
	phrase := p.acceptOne("partition", "partitions", "temporary partition", "temporary partitions")
	switch temporary := strings.HasPrefix(phrase, "temporary"); {
	case phrase == "":
		return partitionNames{}
	case p.at("("):
		return partitionNames{tuple(p, p.name), temporary}
	default:
		return partitionNames{[]string{p.name()}, temporary}
	}
}

// targets are the partitions that a statement or a load addresses.
type targets struct {
	partitions []*partition
	named      bool
}

// resolve finds the partitions, or reports a missing one in the given words,
// which take its name and the table's.
func (t *table) resolve(clause partitionNames, missing string) (targets, error) {
	if clause.names == nil {
		return targets{partitions: t.ofKind(false)}, nil
	}
	found := targets{named: true}
	for _, name := range clause.names {
		p := t.partition(name)
		if p == nil || p.temporary != clause.temporary {
			return found, errors.New(strings.NewReplacer("{partition}", name, "{table}", t.name).Replace(missing))
		}
		if !slices.Contains(found.partitions, p) {
			found.partitions = append(found.partitions, p)
		}
	}
	return found, nil
}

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
	return d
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
	return t.add(c.newPartition(d.name, temporary, spans...))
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

// minimum returns the least value of an integer or time type.
func (t dataType) minimum() value {
	if t.isTime() {
		return time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return exactValue(new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(-1), uint(t.bits()-1))))
}

// formatKey lists the values of a partition key, each in the given quotes.
func (s *schema) formatKey(key []value, quote string) string {
	return joined(upTo(len(s.partitioning.columns)), ", ", func(i int) string {
		switch t := s.columns[s.partitioning.columns[i]].typ; {
		case key == nil:
			return "MAXVALUE"
		case key[i] == nil && s.partitioning.list:
			return "NULL"
		case key[i] == nil:
			return quote + t.format(t.minimum()) + quote
		default:
			return quote + t.format(key[i]) + quote
		}
	})
}
