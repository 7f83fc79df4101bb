package doristest

import (
	"fmt"
	"slices"
	"strings"
)

type database struct {
	id       int64
	tables   map[string]*table
	labels   map[string]*txn   // the newest transaction of each label
	finished []*txn            // those not yet forgotten, in order of finishing
	running  int               // transactions
	contents map[string]digest // of the first complete set of rows sent under each label
}

// A model says what becomes of rows with equal keys.
type model string

const (
	aggregateKeys model = "AGG_KEYS"    // merged, column by column
	uniqueKeys    model = "UNIQUE_KEYS" // replaced
	duplicateKeys model = "DUP_KEYS"    // all kept
)

// keyword returns the word that comes before KEY in a definition.
func (m model) keyword() string {
	return map[model]string{aggregateKeys: "AGGREGATE", uniqueKeys: "UNIQUE", duplicateKeys: "DUPLICATE"}[m]
}

type column struct {
	name        string
	typ         dataType
	aggregation string // empty for a key; NONE or REPLACE outside aggregate tables
	nullable    bool
	fallback    value  // the default
	numbered    bool   // AUTO_INCREMENT
	stamp       string // the default as it is shown, if it is CURRENT_TIMESTAMP
	comment     string
}

// A schema is the part of a table's definition that never changes, and so
// needs no lock.
type schema struct {
	model        model
	mergeOnWrite bool
	columns      []column
	keys         int // the first columns are the keys
	partitioning partitioning
	hashedBy     []int // nil for random distribution
	buckets      int
	firstNumber  int64 // of an AUTO_INCREMENT column
	comment      string
}

// find returns the position of a column, or -1.
func (s *schema) find(name string) int {
	return slices.IndexFunc(s.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
}

// findAll returns the positions of distinct columns.
func (s *schema) findAll(names []string) ([]int, error) {
	var positions []int
	for _, name := range names {
		at := s.find(name)
		if at < 0 {
			return nil, unknownColumn(name)
		}
		if slices.Contains(positions, at) {
			return nil, dorisErrorf("Column '%s' specified twice", name)
		}
		positions = append(positions, at)
	}
	return positions, nil
}

// names lists some columns, each in the given quotes.
func (s *schema) names(positions []int, quote string) string {
	return joined(positions, ", ", func(at int) string { return quote + s.columns[at].name + quote })
}

// upTo returns the positions of the first n columns.
func upTo(n int) []int {
	positions := make([]int, n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

func joined[T any](items []T, separator string, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}

// pick returns the values at some positions of a row.
func pick(row []value, positions []int) []value {
	values := make([]value, len(positions))
	for i, at := range positions {
		values[i] = row[at]
	}
	return values
}

type table struct {
	*schema
	name       string
	properties map[string]string
	replicas   int
	dynamic    *dynamicRule // nil unless enabled
	rollups    []index
	partitions []*partition // in order of key, the temporary ones among them
	numbers    int64        // that AUTO_INCREMENT has used up
}

// An index is the table itself or a rollup, which only DESC ALL shows.
type index struct {
	name    string
	columns []int
}

// database finds a database. The caller holds c.mu, as for table.
func (c *Cluster) database(name string) (*database, error) {
	if db := c.databases[name]; db != nil {
		c.expireLabels(db)
		return db, nil
	}
	if name == "" {
		return nil, &sqlError{1046, "3D000", "No database selected"}
	}
	return nil, &sqlError{1049, "42000", fmt.Sprintf("Unknown database '%s'", name)}
}

func (c *Cluster) table(name tableName) (*database, *table, error) {
	db, err := c.database(name.db)
	if err != nil {
		return nil, nil, err
	}
	if t := db.tables[name.table]; t != nil {
		c.rollPartitions(t)
		return db, t, nil
	}
	return db, nil, dorisErrorf("Unknown table '%s': Table [%[1]s] does not exist in database [%s]", name.table, name.db)
}
