package group

import (
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/keyset"
)

// maxTableBytes keeps a table within reach of 32-bit offsets.
const maxTableBytes = 2 << 30

// Collector aggregates the rows that one worker sees.
type Collector struct {
	config   *Config
	depth    int // which byte of the hash partitions its groups
	shop     *workshop
	table    *table
	logs     *logs
	stage    *stage
	gate     gate
	regulars regulars
	charged  int64

	sealed      buckets // the table's groups by partition
	whole, part views   // of a batch
}

func newCollector(config *Config, shop *workshop, depth int) *Collector {
	logs := &logs{budget: config.Budget, tempDir: config.TempDir}
	return &Collector{
		config: config, depth: depth, shop: shop, table: newTable(config, shop), logs: logs, stage: newStage(config, logs, depth),
		gate: newGate(config.Aggregates), regulars: regulars{keys: keyset.New(config.Keys)},
	}
}

// Add takes a batch whose columns are the keys and then each aggregate's
// argument, which is nil for count(*).
func (c *Collector) Add(b *column.Batch) error {
	keys := len(c.config.Keys)
	switch c.gate.position {
	case open, closing:
		before := c.table.len()
		groups := c.table.groupsOf(b.Columns[:keys], b.Rows)
		if c.table.add(groups, b.Columns[keys:]); c.gate.position == closing {
			c.regulars.add(c.whole.flat(b.Columns[:keys]), groups)
		} else if c.regulars.keys.Len() > 0 {
			c.regulars.reset()
		}
		if c.depth < maxDepth {
			c.gate.admitted(b.Rows, c.table.len()-before, c.table.len(), c.table.byCodes)
		}
	case ajar:
		columns := c.whole.flat(b.Columns)
		found, groups, rest := c.regulars.split(columns[:keys], b.Rows)
		c.table.add(groups, c.part.selected(columns[keys:], found))
		c.stage.add(c.part.selected(columns, rest), len(rest))
		c.gate.diverted(len(rest), b.Rows)
	case shut:
		c.stage.add(c.whole.flat(b.Columns), b.Rows)
		c.gate.diverted(b.Rows, b.Rows)
	}
	return c.keepToBudget()
}

// keepToBudget spills if memory is short and this collector has its share of it.
// Collectors stop at half of the budget, mergers at three quarters, and the rest
// is for readers, sinks and the value being built.
func (c *Collector) keepToBudget() error {
	budget, heap := c.config.Budget, c.table.heapSize()+c.regulars.keys.Size()
	budget.Charge(heap - c.charged)
	c.charged = heap
	if c.shop.err != nil {
		return c.shop.err
	} else if c.shop.outgrown {
		return c.spillTable()
	}
	ceiling, share := budget.Limit()/2, budget.Limit()/4/int64(c.config.Tables)
	if c.depth > 0 {
		ceiling += budget.Limit() / 4
	}
	table := heap + c.table.arena.Size()
	if heap < maxTableBytes && (budget.Used() <= ceiling || table+c.logs.size() < share) {
		return nil
	}
	unsplittable := c.depth > 0 && (c.table.len() <= 1 || c.depth == maxDepth)
	if err := c.logs.spill(); err != nil || unsplittable || table < min(share/2, maxTableBytes) {
		return err
	}
	return c.spillTable()
}

// spillTable moves the table's states to disk, and starts a new table.
func (c *Collector) spillTable() error {
	c.sortTable()
	states := newResults(len(c.table.accumulators), func(int) column.Type { return column.Type{Kind: column.Binary} })
	save := func(i int, group uint32, out *column.Vector) error {
		out.EndBytes(c.table.accumulators[i].save(out.Data, group))
		return nil
	}
	for p := range Partitions {
		err := states.produce(c.table, c.sealed.bucket(p), save, func(b *column.Batch) error {
			c.logs.write(p, stateFrame, b)
			return c.logs.spillPartition(p)
		})
		if err != nil {
			return err
		}
	}
	c.table.arena.Free()
	c.table, c.shop.outgrown = newTable(c.config, c.shop), false
	c.gate.emptied()
	c.config.Budget.Charge(-c.charged)
	c.charged = 0
	return nil
}

func (c *Collector) sortTable() { c.sealed.partition(c.table.keys.Hashes(), c.depth) }

func (c *Collector) seal() {
	c.stage.flush()
	c.sortTable()
}

// split reports whether some of what was collected is outside the table.
func (c *Collector) split() bool { return c.logs.used || c.stage.rows > 0 }

func (c *Collector) reset() error {
	c.table.reset()
	c.gate = newGate(c.config.Aggregates)
	return c.logs.reset()
}

func (c *Collector) close() error {
	c.config.Budget.Charge(-c.charged)
	c.charged = 0
	return c.reset()
}
