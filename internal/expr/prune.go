package expr

import (
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
)

const (
	// unknownInput is the column of a condition about which nothing can be known.
	unknownInput = -1
	// maxCombinations bounds the values at which a pruner tries one operation.
	maxCombinations = 256
)

// Pruner tells from what is known of some rows whether they need to be read. It is
// for the use of one goroutine.
type Pruner struct {
	program *program
	extents []extent // by step
	args    []*extent
	rows    []uint32
}

// Pruner returns a pruner for f. It asks schema for each column that f names. If
// that fails, or a part of f is wrong in another way, nothing is known of that part.
func (f *Filter) Pruner(schema Schema, zone *time.Location) *Pruner {
	condition := word(nil, boolType, 1).node
	if f != nil {
		b := newBinder(schema, Options{Zone: zone})
		b.lenient = true
		if condition = b.condition(b.onRows(f.condition)).node; b.err != nil {
			condition = &node{typ: boolType, input: unknownInput}
		}
	}
	return newPruner(newProgram(condition))
}

func newPruner(program *program) *Pruner {
	return &Pruner{program: program, extents: make([]extent, len(program.steps))}
}

// MayPass reports false only if every row within ranges would be filtered out, and
// none would make the filter fail: so skipping them changes nothing but the time.
// It is exact if each column has one value, or only NULLs. Ranges are by index of
// column, and may end early.
func (p *Pruner) MayPass(ranges []column.Range) bool {
	p.trace(ranges)
	result := &p.extents[len(p.extents)-1]
	return result.fails || result.may(1)
}

// trace finds the extent of every step.
func (p *Pruner) trace(ranges []column.Range) {
	for i, s := range p.program.steps {
		e := &p.extents[i]
		e.reset(s.typ)
		switch {
		case s.value != nil:
			e.add(s.value, 0)
		case s.kernel != nil:
			p.estimate(e, s)
		case !s.isInput():
			e.setUnknown()
		case s.input < len(ranges):
			e.setRange(ranges[s.input])
		default:
			e.setRange(column.Range{})
		}
	}
}

func (p *Pruner) estimate(out *extent, s *step) {
	p.args = p.args[:0]
	for i := range s.operands {
		p.args = append(p.args, &p.extents[s.operands[i].self-1])
	}
	switch combinations := p.combinations(s); {
	case combinations > 0:
		p.try(out, s, combinations)
	case s.estimate != nil:
		s.estimate(out, p.args)
	default:
		out.setUnknown()
	}
}

// combinations returns how many the ends of the arguments make, or zero if the
// results for those do not tell the extent of s.
func (p *Pruner) combinations(s *step) int {
	count, complete, finite := 1, true, true
	for _, e := range p.args {
		if e.fails || e.unbounded {
			return 0
		}
		if count *= len(e.ends()); count > maxCombinations {
			return 0
		}
		complete, finite = complete && (e.single() || e.samples.Type.Kind == column.Bool), finite && e.finite()
	}
	if complete || finite && s.monotonic != nil && s.monotonic(p.args) {
		return count
	}
	return 0
}

// try runs the kernel on each combination of the arguments' ends.
func (p *Pruner) try(out *extent, s *step, combinations int) {
	p.rows = column.Resize(p.rows, combinations)
	stride := 1
	for i, e := range p.args {
		ends := e.ends()
		for row := range p.rows {
			p.rows[row] = ends[row/stride%len(ends)]
		}
		stride *= len(ends)
		s.values[i] = &s.operands[i].flat
		s.values[i].Select(&e.samples, p.rows)
	}
	if s.compute(); s.out.err != nil || len(s.out.failures) > 0 && !s.tolerant {
		out.setUnknown()
		return
	}
	results := s.out.Flat(&s.coded)
	for row := range combinations {
		out.add(results, row)
	}
}
