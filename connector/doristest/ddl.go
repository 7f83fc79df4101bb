package doristest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

func (p *parser) createDatabase() statement {
	tolerant, name := p.accept("if not exists"), p.name()
	return command(func(s *session) error {
		c := s.cluster
		switch err := s.allow("CREATE"); {
		case err != nil:
			return err
		case c.databases[name] == nil:
			c.databases[name] = &database{id: c.newID(), tables: map[string]*table{}, labels: map[string]*txn{}, contents: map[string]digest{}}
		case !tolerant:
			return &sqlError{1007, "HY000", fmt.Sprintf("Can't create database '%s'; database exists", name)}
		}
		return nil
	})
}

func (p *parser) dropDatabase() statement {
	tolerant, name, force := p.accept("if exists"), p.name(), p.accept("force")
	return command(func(s *session) error {
		if err := s.allow("DROP"); err != nil {
			return err
		}
		db, err := s.cluster.database(name)
		switch {
		case err != nil && !tolerant:
			return err
		case !force && slices.ContainsFunc(s.cluster.committed, func(t *txn) bool { return t.db == db }):
			return stillCommitted("database", name)
		case db != nil:
			for _, t := range db.tables {
				t.partitions = nil // the record of loads keeps the tables alive
			}
		}
		delete(s.cluster.databases, name)
		return nil
	})
}

func (p *parser) dropTable() statement {
	tolerant, name, force := p.accept("if exists"), p.tableName(), p.accept("force")
	return command(func(s *session) error {
		db, t, err := s.table(name, "DROP")
		switch {
		case db != nil && t == nil && tolerant:
			return nil
		case err != nil:
			return err
		case !force && slices.ContainsFunc(s.cluster.committed, writesTo(t.partitions)):
			return stillCommitted("table", t.name)
		}
		delete(db.tables, t.name)
		t.partitions = nil
		return nil
	})
}

type createTable struct {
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

func (p *parser) createTable() statement {
	tolerant, name := p.accept("if not exists"), p.tableName()
	var build func(*session) (*table, error)
	if p.accept("like") {
		original := p.tableName()
		build = func(s *session) (*table, error) { return s.copyTable(original) }
	} else {
		build = p.tableDefinition().build
	}
	return command(func(s *session) error {
		db, existing, err := s.table(name, "CREATE")
		if db == nil {
			return err
		}
		t, err := build(s)
		switch err := cmp.Or(checkTableName(name.table), err); {
		case err != nil:
			return err
		case existing == nil:
			if t.name, db.tables[name.table] = name.table, t; t.partitioning.columns == nil {
				t.partitions = []*partition{s.cluster.newPartition(t.name, false, span{})}
			}
		case !tolerant:
			return &sqlError{1050, "42S01", fmt.Sprintf("Table '%s' already exists", name.table)}
		}
		return nil
	})
}

func checkTableName(name string) error {
	const limit = 64
	if n := utf8.RuneCountInString(name); n > limit {
		return dorisErrorf("Table name length exceeds limit, the length of table name '%s' is %d which is greater than the configuration 'table_name_length_limit' (%d).", name, n, limit)
	}
	return nil
}

// copyTable returns an empty table like another, with its partitions but not
// its temporary ones.
func (s *session) copyTable(name tableName) (*table, error) {
	_, original, err := s.table(name, "SELECT")
	if err != nil {
		return nil, err
	}
	t := &table{schema: original.schema}
	for _, p := range original.ofKind(false) {
		t.partitions = append(t.partitions, s.cluster.newPartition(p.name, false, p.spans...))
	}
	return t, s.cluster.configure(t, original.properties)
}

func (p *parser) tableDefinition() *createTable {
	d := &createTable{buckets: 10, properties: map[string]string{}}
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
		d.comment = p.text()
	}
	d.partitions = p.partitionClause()
	if p.accept("distributed by") {
		if !p.accept("random") {
			p.expect("hash")
			d.hashedBy = tuple(p, p.name)
		}
		if p.accept("buckets") && !p.accept("auto") {
			if d.buckets = p.count(); d.buckets == 0 {
				p.fail(dorisErrorf("Number of hash distribution should be greater than zero."))
			}
		}
	}
	if p.accept("properties") {
		d.properties = p.properties()
	}
	return d
}

func (p *parser) properties() map[string]string {
	properties := map[string]string{}
	tuple(p, func() string {
		key := p.text()
		p.expect("=")
		properties[key] = p.text()
		return key
	})
	return properties
}

func (p *parser) columnDefinition() columnDefinition {
	c := columnDefinition{column: column{name: p.name(), typ: p.dataType()}}
	c.aggregation = p.acceptOne("SUM", "MIN", "MAX", "REPLACE", "REPLACE_IF_NOT_NULL", "BITMAP_UNION", "HLL_UNION")
	c.nullability = p.acceptOne("null", "not null")
	if c.numbered, c.firstNumber = p.accept("auto_increment"), 1; c.numbered && p.accept("(") {
		c.firstNumber = p.count()
		p.expect(")")
	}
	if p.accept("default") && (c.typ != bitmapType || !p.accept("bitmap_empty")) {
		c.defaultExpr = p.literal()
	}
	if p.accept("comment") {
		c.comment = p.text()
	}
	return c
}

func (d *createTable) build(s *session) (*table, error) {
	schema, err := d.schema(s.cluster.version)
	t := &table{schema: schema}
	for i := 0; i < len(d.partitions.parts) && err == nil; i++ {
		err = s.cluster.define(t, d.partitions.parts[i], false)
	}
	if err != nil {
		return nil, err
	}
	return t, s.cluster.configure(t, d.properties)
}

// schema checks the definition against Doris's rules.
func (d *createTable) schema(v version) (*schema, error) {
	s := &schema{model: d.model, keys: len(d.keys), buckets: d.buckets, comment: d.comment}
	s.mergeOnWrite = d.model == uniqueKeys && cmp.Or(d.properties["enable_unique_key_merge_on_write"], strconv.FormatBool(v >= v2_1)) == "true"
	if d.partitions.auto && v < v2_1 {
		return nil, dorisErrorf("Syntax error: encountered AUTO")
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

func (d *createTable) bindDistribution(s *schema) error {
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

// configure checks properties and gives them to a table.
func (c *Cluster) configure(t *table, properties map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		switch key {
		case "enable_unique_key_merge_on_write":
			if t.model != uniqueKeys {
				return fmt.Errorf("%s property only support unique key table", key)
			}
		case "replication_num", "replication_allocation":
		case "bloom_filter_columns", "compression", "disable_auto_compaction", "light_schema_change",
			"storage_format", "storage_medium": // none changes what a table holds
		default:
			if name, ok := strings.CutPrefix(key, dynamicPrefix); !ok || !slices.Contains(strings.Fields(dynamicProperties), name) {
				return unsupported("the table property %q", key)
			}
		}
	}
	dynamic, err := parseDynamic(t.schema, properties)
	if err != nil {
		return err
	}
	t.properties, t.dynamic = maps.Clone(properties), dynamic
	if dynamic != nil {
		t.properties[dynamicPrefix+"enable"] = "true"
	}
	if n, _ := strconv.Atoi(t.replicas()); n < 1 || n > len(c.backends) && !c.opts.Cloud {
		return fmt.Errorf("replication num should be less than the number of available backends. "+
			"replication num is %s, available backend num is %d", t.replicas(), len(c.backends))
	}
	return nil
}

func (t *table) replicas() string {
	allocation := strings.TrimSpace(strings.TrimPrefix(t.properties["replication_allocation"], "tag.location.default:"))
	return cmp.Or(t.properties["replication_num"], allocation, "3")
}
