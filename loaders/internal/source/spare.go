package source

import (
	"slices"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/storage"
)

// sparer saves reading timestamps, which are slow to decompress and mostly wanted for
// their date. Where a group's statistics show that no plan can tell its times apart,
// the least stands for them all.
type sparer struct {
	columns []int // of the dataset, that may be spared

	mu    sync.Mutex
	plans []*expr.Indifference
	clock column.Clock
}

// Spare says that the dataset is read for these plans alone, so that it may give other
// values than the files' where that makes no difference to them.
func (d *Dataset) Spare(plans ...*expr.Plan) {
	s := &sparer{clock: column.Clock{Zone: d.options.Zone}}
	for _, plan := range plans {
		s.plans = append(s.plans, plan.Indifference())
	}
	for i, f := range d.columns {
		// A plan that tells one microsecond from the next is not worth decoding statistics for.
		moment := column.Range{Bounds: &column.Vector{Type: f.Type, Words: []int64{1, 2}}, NoNulls: true}
		if f.Type.Kind == column.DateTime && !f.List && s.standIn(i, f.Type, moment) != nil {
			s.columns, d.sparer = append(s.columns, i), s
		}
	}
}

// standIn returns a vector of one value that can stand for a column's, or nil.
func (s *sparer) standIn(index int, t column.Type, r column.Range) *column.Vector {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.Bounds = adaptBounds(r.Bounds, t, &s.clock)
	if r.Bounds == nil || slices.ContainsFunc(s.plans, func(p *expr.Indifference) bool { return !p.Holds(index, r) }) {
		return nil
	}
	return &column.Vector{Type: t, Words: r.Bounds.Words[:1]}
}

// chooseFields settles what is scanned of a group whose file is open.
func (d *Dataset) chooseFields(g *group) error {
	m := g.member
	if g.fields = m.schema.scanned; d.sparer == nil {
		return nil
	}
	var columns, fields []int
	for _, i := range d.sparer.columns {
		if from := m.schema.columns[i]; from.field >= 0 {
			columns, fields = append(columns, i), append(fields, from.field)
		}
	}
	if len(fields) == 0 {
		return nil
	}
	ranges, err := m.timeRanges(fields)
	if err != nil {
		return storage.Describe(m.Path, err)
	}
	g.fields, g.standIns = nil, map[int]*column.Vector{}
	for at, i := range columns {
		g.standIns[i] = d.sparer.standIn(i, d.columns[i].Type, ranges[g.index][at])
	}
	for i, from := range m.schema.columns {
		if from.field >= 0 && g.standIns[i] == nil {
			g.fields = append(g.fields, from.field)
		}
	}
	return nil
}

// timeRanges decodes an open file's statistics once for all its groups.
func (m *member) timeRanges(fields []int) (_ [][]column.Range, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.opened.times == nil {
		m.opened.times, err = m.opened.Ranges(fields)
	}
	return m.opened.times, err
}
