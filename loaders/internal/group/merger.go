package group

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Merger finishes partitions, one at a time.
type Merger struct {
	config  *Config
	sources []*Collector
	turns   *turns
	into    *Collector
	deeper  *Merger // finishes the partitions of into, when that had to split

	framer  framer
	frames  [2]column.Batch // by frameKind
	views   views
	order   buckets
	results *results
}

func newMerger(config *Config, shop *workshop, sources []*Collector, depth int) *Merger {
	m := &Merger{config: config, sources: sources, into: newCollector(config, shop, depth)}
	m.frames[rowFrame].Columns = rowVectors(config)
	m.frames[stateFrame].Columns = column.NewVectors(config.stateTypes())
	m.results = newResults(len(config.Aggregates), func(i int) column.Type {
		if config.unfinished {
			return stateType
		}
		return config.Aggregates[i].Result
	})
	return m
}

// Finish passes the groups of partition p to emit, in batches whose columns are
// the keys and then the aggregates. A partition can be finished only once.
func (m *Merger) Finish(ctx context.Context, p int, emit func(*column.Batch) error) error {
	shop := m.into.shop
	defer m.turns.begin(p)()
	shop.enlarge = func() error { return m.turns.await(ctx, p) }
	err := m.finish(ctx, p, emit)
	for each := m; each != nil && shop.large; each = each.deeper {
		each.results.shrink()
	}
	shop.shrink()
	return err
}

func (m *Merger) finish(ctx context.Context, p int, emit func(*column.Batch) error) error {
	for _, source := range m.sources {
		if err := m.gather(ctx, source, p); err != nil {
			return err
		}
	}
	finish := m.finishTable
	if m.into.split() {
		finish = m.finishDeeper
	}
	groups := 0
	err := finish(ctx, func(b *column.Batch) error {
		groups += b.Rows
		return emit(b)
	})
	// Partitions have about as many groups each, so the next is best split from its first row.
	if err = errors.Join(err, m.into.reset()); groups > cachedGroups && m.into.depth < maxDepth {
		m.into.gate.shutForGood()
	}
	return err
}

func (m *Merger) gather(ctx context.Context, source *Collector, p int) error {
	for groups := range slices.Chunk(source.sealed.bucket(p), column.BatchRows) {
		m.into.table.absorb(source.table, groups, m.views.selected(source.table.keys.Columns, groups))
		if err := m.into.keepToBudget(); err != nil {
			return err
		}
	}
	if !source.logs.used {
		return nil
	}
	defer source.logs.drop(p)
	for frames := source.logs.open(p); ctx.Err() == nil; {
		kind, err := m.framer.decode(frames, &m.frames)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = m.replay(kind, &m.frames[kind])
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (m *Merger) replay(kind frameKind, b *column.Batch) error {
	if kind == rowFrame {
		return m.into.Add(b)
	}
	return m.into.restore(b)
}

func (m *Merger) finishTable(_ context.Context, emit func(*column.Batch) error) error {
	t := m.into.table
	if t.len() == 0 {
		return nil
	}
	groups := m.order.outputOrder(t.keys.Columns, t.keys.Hashes(), m.into.depth)
	return m.results.produce(t, groups, func(i int, group uint32, out *column.Vector) error {
		if err := m.write(t.accumulators[i], group, out); err != nil {
			return m.config.Aggregates[i].Explain(t.explain(group, err))
		}
		return nil
	}, emit)
}

func (m *Merger) write(a accumulator, group uint32, out *column.Vector) error {
	if !m.config.unfinished {
		return a.finish(group, out)
	}
	out.EndBytes(a.save(out.Data, group))
	return m.into.shop.err
}

func (m *Merger) finishDeeper(ctx context.Context, emit func(*column.Batch) error) error {
	if m.deeper == nil {
		m.deeper = newMerger(m.config, m.into.shop, []*Collector{m.into}, m.into.depth+1)
	}
	m.into.seal()
	for p := range Partitions {
		if err := m.deeper.finish(ctx, p, emit); err != nil {
			return err
		}
	}
	return nil
}
