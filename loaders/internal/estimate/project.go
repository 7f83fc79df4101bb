package estimate

import (
	"maps"
	"math"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
)

const (
	// A range is widened by what the model itself may be off: more for one value, and
	// for memory, than for a sum.
	sumSlack, oneSlack = 1.2, 1.6
	// The process takes so much before any group, and each worker more for its readers.
	baseMemory   = 20 << 20
	workerMemory = 12 << 20
	// groupBytes is about what a table holds for a group, apart from its sketches.
	groupBytes = 64
	// Numbering takes about so much for each row and for each id.
	numberedRowBytes, numberedIDBytes = 4, 48
)

// projection is the whole input's result, in one outlook.
type projection struct {
	rows, bytes    float64
	held, building float64           // bytes of memory
	sketches       []projectedSketch // by aggregate
}

type projectedSketch struct {
	all, largest    shape
	numbered        bool // by a dictionary
	ids, denseBytes float64
	held, building  float64
}

// project scales the sample up from a coverage.
func (s *survey) project(f *findings, c coverage, o outlook) projection {
	keys := f.groups.census()
	g := growth{groups: keys.growth(c, o), rows: c.rowGrowth()}
	if !s.Plan.Grouped() {
		g.groups = g.rows
	}
	p := projection{rows: f.results * g.groups, sketches: make([]projectedSketch, len(s.Plan.Aggregates))}
	p.held = p.rows * groupBytes
	sketchBytes, sampledBytes := map[int]float64{}, 0.0 // the first by output
	var allBytes float64
	for i, a := range s.Plan.Aggregates {
		if !a.Result.IsSketch() {
			continue
		}
		sketch := s.projectSketch(f, i, g, 1-ratio(keys.in[1], keys.pairs), c, o)
		output, _ := s.Plan.ColumnOf(i)
		p.sketches[i], sketchBytes[output], allBytes = sketch, sketch.all.bytes, allBytes+sketch.all.bytes
		p.held, p.building = p.held+sketch.held, max(p.building, sketch.building)
		for _, class := range f.shapes[i].classes {
			sampledBytes += class.bytes
		}
	}
	for i, output := range s.Plan.Outputs {
		text := f.outputs[i].mean()
		switch bytes, isSketch := sketchBytes[i]; {
		case isSketch:
			p.bytes += (bytes + p.rows) * 4 / 3 // with the mean padding
		case output.Aggregated && output.Func == 0 && output.Type.Kind >= column.String && sampledBytes > 0:
			p.bytes += text * f.results * allBytes / sampledBytes // made of sketches
		default:
			p.bytes += text * p.rows
		}
		p.bytes += p.rows // a separator
	}
	return p
}

func (s *survey) projectSketch(f *findings, index int, g growth, recurring float64, c coverage, o outlook) (p projectedSketch) {
	a, watch, shapes := s.Plan.Aggregates[index], &f.sketches[index], &f.shapes[index]
	scale := scaler{hll: a.Result.Kind == column.HLL, wide: watch.most > math.MaxUint32, ids: math.Inf(1), spread: math.Inf(1)}
	if a.Arg.IsSketch() {
		g, scale.wide = g.ofStored(a.Func, shapes.largest, o), shapes.largest.Buckets > 1
	} else {
		var growths, totals [tallies]float64
		for tally := range growths {
			n := watch.counters[tally].census()
			growths[tally] = n.growth(c, o)
			totals[tally] = n.seen * growths[tally]
		}
		g.members, g.containers, g.buckets = growths[members], growths[containers], growths[buckets]
		if p.ids = totals[ids]; g.rows > 1 {
			// Sorted ids can stay in one container all through a sampled part, yet only so many fit.
			scale.ids, scale.spread = p.ids, max(totals[spread], p.ids/(1<<16))
			g.containers *= max(ratio(scale.spread, totals[spread]), 1)
		}
	}
	for _, class := range slices.Sorted(maps.Keys(shapes.classes)) {
		one, values := scale.one(*shapes.classes[class], g), shapes.classes[class].values*g.groups
		held, _ := group.Footprint(a, one.rows, one.bytes, scale.wide, s.Workers)
		p.all.Members, p.all.bytes = p.all.Members+values*one.Members, p.all.bytes+values*one.bytes
		p.held, p.denseBytes = p.held+values*held, p.denseBytes+values*denseBytes(one.Members, p.ids)
	}
	if output, _ := s.Plan.ColumnOf(index); output >= 0 {
		name := s.Plan.Outputs[output].Dictionary
		if p.numbered = name != ""; s.dictionaries[name] > 0 { // stand-ins collide, and real ids do not
			given := float64(s.dictionaries[name])
			p.ids = min(p.ids+collided(p.ids, given), given)
		}
	}
	p.largest = scale.one(shapes.largest, g.ofLargest(shapes.largest, recurring))
	if !scale.hll && !a.Arg.IsSketch() && !p.numbered { // a counter is only within a percent
		p.ids = min(max(p.ids, p.largest.Members), p.all.Members)
	}
	p.largest.bytes = max(p.largest.bytes, ratio(p.all.bytes, f.results*g.groups))
	_, p.building = group.Footprint(a, p.largest.rows, p.largest.bytes, scale.wide, s.Workers)
	return p
}

func (s *survey) predict(f *findings) *Prediction {
	var projections [outlooks]projection
	for o := range outlooks {
		projections[o] = s.project(f, s.coverage, o)
	}
	exact, widening, wideningOne := s.sampled.Rows == s.sampled.Of && len(s.Plan.IDCalls) == 0, sumSlack, oneSlack
	if exact {
		widening, wideningOne = 1, 1
	}
	rangeOf := func(widening float64, figure func(projection) float64) Range {
		figures := [...]float64{figure(projections[likely]), figure(projections[low]), figure(projections[high])}
		return Range{whole(figures[0]), whole(slices.Min(figures[:]) / widening), whole(slices.Max(figures[:]) * widening)}
	}

	p := &Prediction{Sample: s.sampled, RawRows: whole(f.rows * s.coverage.rowGrowth())}
	for i := range f.raw {
		p.RawBytes += whole((f.raw[i].mean() + 1) * float64(p.RawRows))
	}
	p.Rows = rangeOf(widening, func(p projection) float64 { return p.rows })
	p.Rows.Low = max(p.Rows.Low, whole(f.results))
	p.Bytes = rangeOf(widening, func(p projection) float64 { return p.bytes })
	p.SavedRows, p.SavedBytes = p.RawRows-p.Rows.Likely, p.RawBytes-p.Bytes.Likely
	p.Confidence = confidence(exact, f.rows, p.Rows, p.Bytes)

	budget := float64(s.Memory)
	p.Spills = s.wanted(f, projections[likely]) > budget/2
	p.Memory = rangeOf(oneSlack, func(p projection) float64 {
		return baseMemory + min(float64(s.Workers)*workerMemory+min(s.wanted(f, p), budget/2)+p.building, budget)
	})
	p.Memory.High = min(p.Memory.High, baseMemory+s.Memory)

	for i, a := range s.Plan.Aggregates {
		if !a.Result.IsSketch() {
			continue
		}
		output, name := s.Plan.ColumnOf(i)
		sketch := Sketch{
			Column:  name,
			Type:    a.Result.String(),
			Bytes:   rangeOf(widening, func(p projection) float64 { return p.sketches[i].all.bytes }),
			Largest: rangeOf(wideningOne, func(p projection) float64 { return p.sketches[i].largest.bytes }),
			Members: rangeOf(widening, func(p projection) float64 { return p.sketches[i].all.Members }),
			IDs:     rangeOf(widening, func(p projection) float64 { return p.sketches[i].ids }),
		}
		if a.Result.Kind == column.Bitmap && !a.Arg.IsSketch() {
			p.Advice = append(p.Advice, sketch.review(a.Function(), output >= 0, projections[likely].sketches[i], &f.sketches[i])...)
		}
		p.Sketches = append(p.Sketches, sketch)
	}
	if s.Plan.Grouped() {
		p.Advice = append(p.Advice, p.review()...)
	}
	return p
}

// wanted returns the memory that the scan would fill, if it had no budget.
func (s *survey) wanted(f *findings, p projection) (bytes float64) {
	rows := f.rows * s.coverage.rowGrowth()
	for _, ids := range s.dictionaries {
		bytes += rows*numberedRowBytes + min(float64(ids), rows)*numberedIDBytes
	}
	logged, bypassed := group.Logged(s.Plan, rows, p.rows, ratio(f.results, f.rows), s.Workers)
	if bypassed && s.Plan.Grouped() {
		return bytes + logged
	}
	// The model says only how the memory that the sample took would grow.
	return bytes + s.held*ratio(p.held, s.project(f, coverage{1, 1}, likely).held)
}

func whole(x float64) int64 { return int64(math.Round(min(x, 1<<60))) }

func confidence(exact bool, passed float64, ranges ...Range) string {
	widest := 0.0
	for _, r := range ranges {
		widest = max(widest, ratio(float64(r.High), float64(r.Low)))
	}
	switch {
	case exact:
		return "exact"
	case passed == 0 || widest > 5:
		return "low"
	case widest > 2:
		return "medium"
	}
	return "high"
}
