package doristest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type tableDefinition struct {
	columns    []columnDefinition
	model      model
	keys       []string
	partitions partitionClause
	hashedBy   []string // nil for random distribution
	buckets    int
	comment    string
	properties map[string]string
}

type columnDefinition struct {
	column
	nullability string // as written
	defaultExpr *expr
	firstNumber int
}

func (p *parser) tableDefinition() *tableDefinition {
	d := &tableDefinition{buckets: defaultBuckets, properties: map[string]string{}}
	d.columns = tuple(p, p.columnDefinition)
	p.accept("engine = olap")
	for _, m := range []model{aggregateKeys, uniqueKeys, duplicateKeys} {
		if d.model == "" && p.accept(m.keyword()+" key") {
			d.model, d.keys = m, tuple(p, p.name)
		}
	}
	if p.accept("comment") {
		d.comment = p.text()
	}
	d.partitions = p.partitionClause()
	if p.accept("distributed by") {
		d.hashedBy, d.buckets = p.distribution()
	}
	if p.accept("properties") {
		d.properties = p.properties()
	}
	if d.model == "" {
		d.inferKeys()
	}
	return d
}

const defaultBuckets = 10

// distribution returns no columns for RANDOM.
func (p *parser) distribution() (hashedBy []string, buckets int) {
	if !p.accept("random") {
		p.expect("hash")
		hashedBy = tuple(p, p.name)
	}
	if buckets = defaultBuckets; p.accept("buckets") && !p.accept("auto") {
		if buckets = p.count(); buckets == 0 {
			p.fail(dorisErrorf("Number of hash distribution should be greater than zero."))
		}
	}
	return hashedBy, buckets
}

// inferKeys stands in for a missing KEY clause.
func (d *tableDefinition) inferKeys() {
	const sortKeys = 3
	keys := slices.IndexFunc(d.columns, func(c columnDefinition) bool { return c.aggregation != "" })
	if d.model = aggregateKeys; keys < 0 {
		d.model, keys = duplicateKeys, 0
		for more := d.properties[keyless] != "true"; more && keys < min(sortKeys, len(d.columns)) && d.columns[keys].checkKey() == nil; keys++ {
			more = d.columns[keys].typ.kind != kindVarchar
		}
	}
	for _, c := range d.columns[:keys] {
		d.keys = append(d.keys, c.name)
	}
}

func (p *parser) columnDefinition() columnDefinition {
	c := columnDefinition{column: column{name: p.name(), typ: p.dataType()}}
	c.aggregation = p.acceptOne("SUM", "MIN", "MAX", "REPLACE", "REPLACE_IF_NOT_NULL", "BITMAP_UNION", "HLL_UNION")
	c.nullability = p.acceptOne("null", "not null")
	if c.numbered, c.firstNumber = p.accept("auto_increment"), 1; c.numbered && p.accept("(") {
		c.firstNumber = p.count()
		p.expect(")")
	}
	if p.accept("default current_timestamp") {
		scale := 0
		if c.stamp = "CURRENT_TIMESTAMP"; p.accept("(") {
			scale = p.count()
			c.stamp += fmt.Sprintf("(%d)", scale)
			p.expect(")")
		}
		if c.typ != (dataType{kind: kindDateTime, scale: scale}) {
			p.fail(unsupported("the default %s for a column of type %s", c.stamp, c.typ))
		}
	} else if p.accept("default") && (c.typ != bitmapType || !p.accept("bitmap_empty")) {
		c.defaultExpr = p.literal()
	}
	if p.accept("comment") {
		c.comment = p.text()
	}
	return c
}

func (d *tableDefinition) build(s *session) (*table, error) {
	schema, err := d.schema(s.cluster.version)
	if err != nil {
		return nil, err
	}
	c, t := s.cluster, &table{schema: schema}
	if err := c.configure(t, d.properties); err != nil {
		return nil, err
	}
	if t.partitioning.columns == nil {
		return t, c.add(t, c.newPartition(t, "", span{}))
	}
	for i := 0; i < len(d.partitions.parts) && err == nil; i++ {
		err = c.define(t, d.partitions.parts[i], false)
	}
	return t, err
}

// schema checks the definition against Doris's rules.
func (d *tableDefinition) schema(v version) (*schema, error) {
	s := &schema{model: d.model, keys: len(d.keys), buckets: d.buckets, comment: d.comment}
	s.mergeOnWrite = d.model == uniqueKeys && cmp.Or(d.properties["enable_unique_key_merge_on_write"], strconv.FormatBool(v >= v2_1)) == "true"
	if d.partitions.auto && v < v2_1 {
		return nil, dorisErrorf("Syntax error: encountered AUTO")
	}
	if s.keys == 0 && (s.model != duplicateKeys || d.properties[keyless] != "true") {
		return nil, dorisErrorf("The olap table first column could not be float, double, string or an aggregate")
	}
	if s.keys > len(d.columns) {
		return nil, dorisErrorf("The number of key columns should be less than the number of columns.")
	}
	for i, key := range d.keys {
		if name := d.columns[i].name; !strings.EqualFold(key, name) {
			return nil, dorisErrorf("Key columns should be a ordered prefix of the schema. KeyColumns[%d] is %s, but the column there is %s", i, key, name)
		}
	}
	for i, def := range d.columns {
		if s.find(def.name) >= 0 {
			return nil, dorisErrorf("Duplicate column name '%s'", def.name)
		}
		var err error
		if i < s.keys {
			err = def.checkKey()
		} else {
			def.aggregation, err = s.aggregationOf(def.column)
		}
		if err := cmp.Or(err, def.settleNullAndDefault(v), def.checkNumbering(s)); err != nil {
			return nil, err
		}
		s.columns = append(s.columns, def.column)
	}
	var err error
	s.partitioning, err = d.partitions.bind(s)
	return s, cmp.Or(err, d.bindDistribution(s))
}

func (c *columnDefinition) checkNumbering(s *schema) error {
	switch {
	case !c.numbered:
		return nil
	case s.model == aggregateKeys:
		return errors.New("the auto increment is only supported in duplicate table and unique table")
	case c.typ != bigIntType || c.nullable || c.defaultExpr != nil || slices.ContainsFunc(s.columns, func(c column) bool { return c.numbered }):
		return errors.New("there can be one auto increment column, a BIGINT NOT NULL with no default value")
	}
	s.firstNumber = int64(c.firstNumber)
	return nil
}

func (c *column) checkKey() error {
	switch {
	case c.typ.isFloat():
		return dorisErrorf("Float or double can not used as a key, use decimal instead.")
	case c.typ.kind == kindString:
		return dorisErrorf("String Type should not be used in key column[%s]", c.name)
	case c.typ.isSketch():
		return dorisErrorf("Key column can not set complex type:%s", c.name)
	case c.aggregation != "":
		return dorisErrorf("Key column %s can not set aggregation type", c.name)
	}
	return nil
}

// aggregationOf returns what DESC shows for a value column.
func (s *schema) aggregationOf(c column) (string, error) {
	if s.model != aggregateKeys {
		if c.aggregation != "" {
			return "", fmt.Errorf("%s table should not specify aggregate type for non-key column[%s]", s.model, c.name)
		}
		if s.model == uniqueKeys && !s.mergeOnWrite {
			return "REPLACE", nil
		}
		return "NONE", nil
	}
	fits := true
	switch c.aggregation {
	case "":
		return "", fmt.Errorf("should set aggregation type to non-key column in aggregate key table: %s", c.name)
	case "SUM":
		fits = c.typ.isNumber() && c.typ != booleanType
	case "MIN", "MAX":
		fits = !c.typ.isSketch() && c.typ != booleanType
	case "BITMAP_UNION":
		fits = c.typ == bitmapType
	case "HLL_UNION":
		fits = c.typ == hllType
	}
	if !fits {
		return "", dorisErrorf("Aggregate type %s is not compatible with primitive type %s", c.aggregation, c.typ)
	}
	return c.aggregation, nil
}

func (c *columnDefinition) settleNullAndDefault(v version) error {
	c.nullable = c.nullability != "not null" && !c.typ.isSketch()
	switch e := c.defaultExpr; {
	case c.typ.isSketch() && c.nullability == "null" && v >= v3_0:
		return fmt.Errorf("complex type column must be not nullable, column:%s", c.name)
	case c.aggregation == "REPLACE_IF_NOT_NULL" && !c.nullable:
		return fmt.Errorf("REPLACE_IF_NOT_NULL column must be nullable, maybe should use REPLACE, column:%s", c.name)
	case c.typ.isSketch() && e != nil:
		return fmt.Errorf("%s type column can not set default value", c.typ)
	case c.typ == bitmapType:
		c.fallback = emptyBitmap()
	case c.typ == hllType:
		c.fallback = &hll{}
	case e == nil:
	case e.value == nil && !c.nullable:
		return dorisErrorf("Can not set null default value to non nullable column: %s", c.name)
	default:
		var err error
		c.fallback, err = c.literal(e)
		return err
	}
	return nil
}

// literal returns a literal of a definition as a value of the column.
func (c *column) literal(e *expr) (value, error) {
	v, exact := c.typ.convert(e.value, e.typ)
	if text, _ := v.(string); !exact || v == nil && e.value != nil || c.typ.size > 0 && len(text) > c.typ.size {
		return nil, fmt.Errorf("%.40q is not a valid %s, column:%s", e.typ.format(e.value), c.typ, c.name)
	}
	return v, nil
}

func (d *tableDefinition) bindDistribution(s *schema) error {
	replaces := func(c column) bool { return strings.HasPrefix(c.aggregation, "REPLACE") }
	if d.hashedBy == nil && (s.model == uniqueKeys || slices.ContainsFunc(s.columns, replaces)) {
		return errors.New("a unique keys table, or one with REPLACE columns, should not contain random distribution desc")
	}
	var err error
	s.hashedBy, err = s.findAll(d.hashedBy)
	for _, at := range s.hashedBy {
		if c := s.columns[at]; at >= s.keys && (s.model != duplicateKeys || c.typ.isSketch()) {
			return dorisErrorf("Distribution column[%s] is not key column", c.name)
		}
	}
	return err
}
