package doristest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

func (p *parser) createDatabase() statement {
	tolerant, name := p.accept("if not exists"), p.name()
	return command(func(s *session) error {
		switch {
		case s.cluster.databases[name] == nil:
			s.cluster.databases[name] = &database{tables: map[string]*table{}, labels: map[string]*txn{}}
		case !tolerant:
			return &sqlError{1007, "HY000", fmt.Sprintf("Can't create database '%s'; database exists", name)}
		}
		return nil
	})
}

func (p *parser) dropDatabase() statement {
	tolerant, name := p.accept("if exists"), p.name()
	p.accept("force")
	return command(func(s *session) error {
		if _, err := s.cluster.database(name); err != nil && !tolerant {
			return err
		}
		delete(s.cluster.databases, name)
		return nil
	})
}

func (p *parser) dropTable() statement {
	tolerant, name := p.accept("if exists"), p.tableName()
	p.accept("force")
	return command(func(s *session) error {
		db, _, err := s.table(name)
		if db == nil || err != nil && !tolerant {
			return err
		}
		delete(db.tables, name.table)
		return nil
	})
}

func (p *parser) truncateTable() statement {
	name := p.tableName()
	return command(func(s *session) error {
		db, t, err := s.table(name)
		if err == nil {
			db.tables[t.name] = newTable(t.schema)
		}
		return err
	})
}

type createTable struct {
	tolerant   bool // IF NOT EXISTS
	name       tableName
	columns    []columnDefinition
	model      model
	keys       []string
	partitions partitionClause
	hashedBy   []string // nil for random distribution
	properties map[string]string
}

type columnDefinition struct {
	column
	nullability string // as written
	defaultExpr *expr
}

func (p *parser) createTable() *createTable {
	d := &createTable{tolerant: p.accept("if not exists"), name: p.tableName(), properties: map[string]string{}}
	d.columns = tuple(p, p.columnDefinition)
	p.accept("engine = olap")
	switch {
	case p.accept("aggregate key"):
		d.model = aggregateKeys
	case p.accept("unique key"):
		d.model = uniqueKeys
	case p.accept("duplicate key"):
		d.model = duplicateKeys
	default:
		p.expected("AGGREGATE KEY, UNIQUE KEY or DUPLICATE KEY")
	}
	d.keys = tuple(p, p.name)
	if p.accept("comment") {
		p.text()
	}
	d.partitions = p.partitionClause()
	if p.accept("distributed by") {
		if !p.accept("random") {
			p.expect("hash")
			d.hashedBy = tuple(p, p.name)
		}
		if p.accept("buckets") && !p.accept("auto") && p.count() == 0 {
			p.fail(dorisErrorf("Number of hash distribution should be greater than zero."))
		}
	}
	if p.accept("properties") {
		for _, pair := range tuple(p, p.property) {
			d.properties[pair[0]] = pair[1]
		}
	}
	return d
}

func (p *parser) property() [2]string {
	key := p.text()
	p.expect("=")
	return [2]string{key, p.text()}
}

func (p *parser) columnDefinition() columnDefinition {
	c := columnDefinition{column: column{name: p.name(), typ: p.dataType()}}
	c.aggregation = p.acceptOne("SUM", "MIN", "MAX", "REPLACE", "REPLACE_IF_NOT_NULL", "BITMAP_UNION", "HLL_UNION")
	c.nullability = p.acceptOne("null", "not null")
	if p.accept("default") && (c.typ != bitmapType || !p.accept("bitmap_empty")) {
		c.defaultExpr = p.literal()
	}
	if p.accept("comment") {
		c.comment = p.text()
	}
	return c
}

func (d *createTable) run(s *session) (outcome, error) {
	db, existing, err := s.table(d.name)
	if db == nil {
		return outcome{}, err
	}
	schema, err := d.schema(s.cluster.version)
	switch {
	case err != nil:
	case existing == nil:
		db.tables[schema.name] = newTable(schema)
	case !d.tolerant:
		err = &sqlError{1050, "42S01", fmt.Sprintf("Table '%s' already exists", schema.name)}
	}
	return outcome{}, err
}

// schema checks the definition against Doris's rules.
func (d *createTable) schema(v version) (*schema, error) {
	s := &schema{name: d.name.table, model: d.model, keys: len(d.keys)}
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
			def.aggregation, err = d.aggregationOf(def.column)
		}
		if err := cmp.Or(err, def.settleNullAndDefault(v)); err != nil {
			return nil, err
		}
		s.columns = append(s.columns, def.column)
	}
	var err error
	s.partitions, err = d.partitions.bind(s)
	return s, cmp.Or(err, d.checkDistribution(s), d.checkProperties())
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
func (d *createTable) aggregationOf(c column) (string, error) {
	if d.model != aggregateKeys {
		if c.aggregation != "" {
			return "", fmt.Errorf("%s table should not specify aggregate type for non-key column[%s]", d.model, c.name)
		}
		if d.model == uniqueKeys && d.properties["enable_unique_key_merge_on_write"] == "false" {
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
	case c.typ.isSketch() && c.nullability == "null" && v.major >= 3:
		return fmt.Errorf("complex type column must be not nullable, column:%s", c.name)
	case c.aggregation == "REPLACE_IF_NOT_NULL" && !c.nullable:
		return fmt.Errorf("REPLACE_IF_NOT_NULL column must be nullable, maybe should use REPLACE, column:%s", c.name)
	case c.typ.isSketch() && e != nil:
		return fmt.Errorf("%s type column can not set default value", c.typ)
	case c.typ == bitmapType:
		c.fallback = roaring64.New()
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

func (d *createTable) checkDistribution(s *schema) error {
	replaces := func(c column) bool { return strings.HasPrefix(c.aggregation, "REPLACE") }
	if d.hashedBy == nil && (s.model == uniqueKeys || slices.ContainsFunc(s.columns, replaces)) {
		return errors.New("a unique keys table, or one with REPLACE columns, should not contain random distribution desc")
	}
	positions, err := s.findAll(d.hashedBy)
	for _, at := range positions {
		if c := s.columns[at]; at >= s.keys && (s.model != duplicateKeys || c.typ.isSketch()) {
			return dorisErrorf("Distribution column[%s] is not key column", c.name)
		}
	}
	return err
}

func (d *createTable) checkProperties() error {
	replicas := "3"
	for _, key := range slices.Sorted(maps.Keys(d.properties)) {
		switch text := d.properties[key]; key {
		case "replication_num":
			replicas = text
		case "replication_allocation":
			replicas = strings.TrimSpace(strings.TrimPrefix(text, "tag.location.default:"))
		case "enable_unique_key_merge_on_write":
			if d.model != uniqueKeys {
				return fmt.Errorf("%s property only support unique key table", key)
			}
		case "bloom_filter_columns", "compression", "disable_auto_compaction", "light_schema_change",
			"storage_format", "storage_medium": // none changes what a table holds
		default:
			return unsupported("the table property %q", key)
		}
	}
	if replicas != "1" {
		return fmt.Errorf("replication num should be less than the number of available backends. "+
			"replication num is %s, available backend num is 1", replicas)
	}
	return nil
}
