package estimate

import (
	"cmp"
	"math"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
)

// shape is the sum of some groups' sketches. That of HLLs has only Members in its layout.
type shape struct {
	dorisformat.Layout
	values, rows, bytes float64
}

func (s *shape) add(other shape) {
	s.Members, s.Containers, s.Buckets, s.Bodies = s.Members+other.Members, s.Containers+other.Containers, s.Buckets+other.Buckets, s.Bodies+other.Bodies
	s.values, s.rows, s.bytes = s.values+other.values, s.rows+other.rows, s.bytes+other.bytes
}

// shapes are those of one aggregate in the sample. Values of about the same count are
// kept together, so that millions of them can be scaled at once.
type shapes struct {
	classes map[int]*shape
	largest shape
}

func (s *shapes) add(v *column.Vector, rows []int64) error {
	for row := range rows {
		value := v.Bytes(row)
		one := shape{values: 1, rows: float64(rows[row]), bytes: float64(len(value))}
		if v.Type.Kind == column.Bitmap {
			one.Layout = dorisformat.LayoutOf(value)
		} else if count, err := dorisformat.HLLCardinality(value); err == nil {
			one.Members = float64(count)
		} else {
			return err
		}
		s.include(one)
		s.keepLargest(one)
	}
	return nil
}

func (s *shapes) include(more shape) {
	const classesPerDoubling = 4
	fraction, exponent := math.Frexp(more.Members / more.values)
	class := classesPerDoubling*exponent + int(2*classesPerDoubling*fraction)
	if s.classes[class] == nil {
		s.classes[class] = new(shape)
	}
	s.classes[class].add(more)
}

func (s *shapes) keepLargest(one shape) {
	if cmp.Or(cmp.Compare(one.bytes, s.largest.bytes), cmp.Compare(one.Members, s.largest.Members)) > 0 {
		s.largest = one
	}
}

func (s *shapes) absorb(other *shapes) {
	for _, class := range other.classes {
		s.include(*class)
	}
	s.keepLargest(other.largest)
}

// growth is what multiplies each count of a sample.
type growth struct{ groups, rows, members, containers, buckets float64 }

// ofStored completes the growth of sketches that are merged from stored ones. Their members
// are not watched, so those of further rows may be all the same or all different.
func (g growth) ofStored(merge expr.Func, largest shape, o outlook) growth {
	g.members, g.containers = g.groups, g.groups
	if merge != expr.BitmapIntersect {
		g.members *= math.Pow(g.rows/g.groups, [...]float64{likely: 0.5, high: 1}[o])
	}
	if largest.Members < 2*largest.Containers { // so sparse that each new member brings a container
		g.containers = g.members
	}
	g.buckets = g.containers
	return g
}

// ofLargest returns the growth of the sample's largest value. Groups that were seen get a
// larger part of what is to come, the more of them recur across parts. But a small lead
// over the others is luck, which does not last.
func (g growth) ofLargest(s shape, recurring float64) growth {
	groups, earned := min(g.groups, 1/recurring), max(1-2/math.Sqrt(s.Members), 0)
	own := func(all float64) float64 { return 1 + earned*(all/groups-1) }
	return growth{1, own(g.rows), own(g.members), own(g.containers), own(g.buckets)}
}

// scaler turns the shapes of a sample into those of the whole input.
type scaler struct {
	hll, wide bool
	// No value has more members or containers than all values together.
	ids, spread float64
}

// one returns what the mean value of a shape grows into. Its bodies fill up, until they are bitsets.
func (c scaler) one(s shape, g growth) shape {
	each := func(sum, growth float64) float64 { return ratio(sum, s.values) * max(growth/g.groups, 1) }
	one := shape{values: 1, rows: each(s.rows, g.rows)}
	one.Members = min(each(s.Members, g.members), c.ids)
	one.Containers = min(each(s.Containers, g.containers), one.Members, c.spread)
	one.Buckets = min(each(s.Buckets, g.buckets), one.Containers)
	one.Bodies = min(one.Members*ratio(s.Bodies, s.Members), one.Containers*dorisformat.MaxBodyBytes)
	switch {
	case g.rows == 1:
		one.bytes = ratio(s.bytes, s.values)
	case c.hll:
		one.bytes = dorisformat.HLLBytes(one.Members)
	default:
		one.bytes = one.Bytes(c.wide)
	}
	return one
}

// denseBytes returns the size of a bitmap whose members are some of the ids from zero up
// to a count, as a dictionary gives them.
func denseBytes(members, count float64) float64 {
	l := dorisformat.Layout{Members: members, Containers: dorisformat.Occupied(members, math.Floor(count/(1<<16))+1)}
	l.Bodies = min(2*members, l.Containers*dorisformat.MaxBodyBytes)
	return l.Bytes(false)
}
