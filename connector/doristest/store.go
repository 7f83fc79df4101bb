package doristest

import (
	"fmt"
	"math/big"
	"slices"
	"time"
)

// compactionTime is how long a load counts against Limits.Versions.
const compactionTime = time.Minute

// A change is what a transaction adds to one partition.
type change struct {
	partition *partition
	rows      [][]value
	batch     *batch
}

// stage gives a transaction the rows of a batch, and filters out those that
// none of the targets has a place for.
func (c *Cluster) stage(t *txn, b *batch, targets targets) error {
	if t.State == Aborted {
		return t.abortedError()
	}
	t.table.number(b)
	router, changes := c.newRouter(t.table, targets), map[*partition]int{}
	for _, row := range b.rows {
		p, err := router.route(row)
		if err != nil {
			return err
		}
		if p == nil {
			b.accepted--
			b.filter("no partition for this tuple. tuple="+t.table.formatKey(pick(row, t.table.partitioning.columns), ""), "")
			continue
		}
		at, ok := changes[p]
		if !ok {
			if err := c.addVersion(p); err != nil {
				return err
			}
			at, changes[p] = len(t.changes), len(t.changes)
			t.changes = append(t.changes, change{partition: p, batch: b})
		}
		t.changes[at].rows = append(t.changes[at].rows, row)
	}
	t.Rows, b.rows = t.Rows+b.accepted, nil
	return nil
}

func (c *Cluster) addVersion(p *partition) error {
	limit := c.opts.Limits.Versions
	if limit == 0 {
		return nil
	}
	p.written = slices.DeleteFunc(p.written, func(at time.Time) bool { return c.now.Sub(at) >= compactionTime })
	if len(p.written) >= limit {
		return backendError{"E-235", fmt.Errorf("failed to init rowset builder. version count: %d, exceed limit: %d, tablet: %d", len(p.written)+1, limit, p.id)}
	}
	p.written = append(p.written, c.now)
	return nil
}

// number fills the NULLs of an AUTO_INCREMENT column. Doris promises only that
// the numbers differ, so they run backwards and leave a gap after each load.
func (t *table) number(b *batch) {
	const gap = 7
	at := slices.IndexFunc(t.columns, func(c column) bool { return c.numbered })
	if at < 0 {
		return
	}
	for _, row := range slices.Backward(b.rows) {
		if row[at] == nil {
			row[at], b.numbered = t.firstNumber+t.numbers, true
			t.numbers++
		}
	}
	t.numbers += gap
}

func (c *Cluster) touch(p *partition) { p.changed, p.lastChange = c.now, c.newID() }

// apply makes a change visible. Stored values are shared and never altered, so
// all the rows for one key are merged at once, to copy a large sketch only once.
func (c *Cluster) apply(t *txn, ch change) {
	p, s := ch.partition, t.table.schema
	if p.displaced {
		c.violations.addf("table %s was replaced or truncated under load %s, whose rows are lost", t.Table, t.Label)
	}
	p.version++
	c.touch(p)
	if s.model == duplicateKeys {
		p.rows = append(p.rows, ch.rows...)
		return
	}
	if p.byKey == nil {
		p.byKey = make(map[string]int, len(ch.rows))
	}
	var key []byte
	later := map[int][][]value{}
	for _, row := range ch.rows {
		key = appendKey(key[:0], row[:s.keys])
		if at, ok := p.byKey[string(key)]; ok {
			later[at] = append(later[at], row)
		} else {
			p.byKey[string(key)] = len(p.rows)
			p.rows = append(p.rows, row)
		}
	}
	var values []value
	sequence := s.find(t.table.properties[sequenceColumn])
	for at, rows := range later {
		if sequence >= 0 { // only rows that are no older than all before them count
			newest := p.rows[at][sequence]
			rows = slices.DeleteFunc(rows, func(row []value) bool {
				older := compare(row[sequence], newest) < 0
				if !older {
					newest = row[sequence]
				}
				return older
			})
		}
		for i := s.keys; i < len(s.columns); i++ {
			if ch.batch.untouched != nil && ch.batch.untouched[i] {
				continue
			}
			if s.columns[i].numbered && ch.batch.numbered {
				c.violations.addf("column %s: a key that was loaded again has a new AUTO_INCREMENT value", s.columns[i].name)
			}
			values = append(values[:0], p.rows[at][i])
			for _, row := range rows {
				values = append(values, row[i])
			}
			p.rows[at][i] = s.columns[i].merge(values, &c.violations)
		}
	}
}

// merge combines the values that a key has been given, oldest first.
func (c *column) merge(values []value, log *violations) value {
	switch c.aggregation {
	case "SUM":
		total := sum(values)
		if total != nil && c.typ.isExact() {
			if fitted, _ := c.typ.fitNumber(total); fitted == nil {
				log.addf("the SUM in column %s overflows %s", c.name, c.typ)
				return wrap(total, c.typ.bits())
			}
		}
		return total
	case "MIN":
		return least(values)
	case "MAX":
		return greatest(values)
	case "BITMAP_UNION":
		return uniteBitmaps(values)
	case "HLL_UNION":
		return uniteHLLs(present[*hll](values))
	case "REPLACE_IF_NOT_NULL":
		return fold(values, func(_, next value) value { return next })
	}
	return values[len(values)-1]
}

// wrap returns an integer as two's complement of the given width leaves it. A
// DECIMAL has no width, and keeps its excess digits.
func wrap(v value, bits int) value {
	if _, small := v.(int64); v == nil || bits == 0 || small && bits >= 64 {
		return v
	}
	half := new(big.Int).Lsh(big.NewInt(1), uint(bits-1))
	n := new(big.Int).Add(rational(v).Num(), half)
	n.Mod(n, new(big.Int).Lsh(half, 1))
	return exactValue(new(big.Rat).SetInt(n.Sub(n, half)))
}
