package doristest

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
)

type database struct {
	tables map[string]*table
	labels map[string]*txn // the newest transaction of each label
}

// A model says what becomes of rows with equal keys.
type model string

const (
	aggregateKeys model = "AGG_KEYS"    // merged, column by column
	uniqueKeys    model = "UNIQUE_KEYS" // replaced
	duplicateKeys model = "DUP_KEYS"    // all kept
)

type column struct {
	name        string
	typ         dataType
	aggregation string // empty for a key; NONE or REPLACE outside aggregate tables
	nullable    bool
	fallback    value // the default
	comment     string
}

// A schema is a table's definition. It never changes, so it needs no lock.
type schema struct {
	name       string
	model      model
	columns    []column
	keys       int // the first columns are the keys
	partitions partitioning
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

type table struct {
	*schema
	rows  [][]value
	byKey map[string]int // positions in rows
}

func newTable(s *schema) *table { return &table{schema: s, byKey: map[string]int{}} }

func (t *table) store(row []value, log *violations) {
	if t.model != duplicateKeys {
		key := keyOf(row[:t.keys])
		if at, ok := t.byKey[key]; ok {
			for i := t.keys; i < len(row); i++ {
				t.rows[at][i] = t.columns[i].merge(t.rows[at][i], row[i], log)
			}
			return
		}
		t.byKey[key] = len(t.rows)
	}
	t.rows = append(t.rows, row)
}

func (c *column) merge(old, next value, log *violations) value {
	both := []value{old, next}
	switch c.aggregation {
	case "SUM":
		total := sum(both)
		if r, ok := total.(*big.Rat); ok {
			if fitted, _ := c.typ.fitNumber(r); fitted == nil {
				log.addf("the SUM in column %s overflows %s", c.name, c.typ)
				return wrap(r, c.typ.bits())
			}
		}
		return total
	case "MIN":
		return least(both)
	case "MAX":
		return greatest(both)
	case "BITMAP_UNION":
		return uniteBitmaps(both)
	case "HLL_UNION":
		return uniteHLLs(present[*hll](both))
	case "REPLACE_IF_NOT_NULL":
		if next == nil {
			return old
		}
	}
	return next
}

// wrap returns a sum that has just overflowed as two's complement leaves it.
// A DECIMAL has no width, and keeps its excess digits.
func wrap(r *big.Rat, bits int) *big.Rat {
	if bits == 0 {
		return r
	}
	span := new(big.Int).Lsh(big.NewInt(int64(r.Sign())), uint(bits))
	return new(big.Rat).SetInt(span.Sub(r.Num(), span))
}

// database finds a database. The caller holds c.mu, as for table.
func (c *Cluster) database(name string) (*database, error) {
	if db := c.databases[name]; db != nil {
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
		return db, t, nil
	}
	return db, nil, dorisErrorf("Unknown table '%s': Table [%[1]s] does not exist in database [%s]", name.table, name.db)
}
