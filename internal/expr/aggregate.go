package expr

import (
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
)

// Func is a way to aggregate. The language's aggregates are these, on arguments
// that have been checked, converted or hashed row by row.
type Func uint8

// The ways to aggregate.
const (
	Count           Func = iota + 1 // of rows, or of the ones among ones and zeros
	Sum                             //
	Min                             //
	Max                             //
	BitmapUnion                     // of bitmaps, or of words that are ids
	BitmapIntersect                 //
	HLLUnion                        // of HLLs, or of words that are hashes
)

// Aggregate is one value that grouping computes for each key.
type Aggregate struct {
	Func        Func
	Arg, Result column.Type

	text string
}

// HasArg reports false for count(*).
func (a Aggregate) HasArg() bool { return a.Func != Count || a.Arg.Kind != column.Null }

// Explain adds the aggregate's name to an error about its value.
func (a Aggregate) Explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", a.text, err)
}

// aggregateDefinition says how an aggregate of the language is computed.
type aggregateDefinition struct {
	fn      Func
	prepare func(b *binder, call *syntax, arg *node) (*node, error)
}

var aggregates = map[string]aggregateDefinition{
	"count":            {Count, presence},
	"sum":              {Sum, summand},
	"min":              {Min, ordered},
	"max":              {Max, ordered},
	"to_bitmap":        {BitmapUnion, ids},
	"bitmap_agg":       {BitmapUnion, signedIDs},
	"bitmap_hash":      {BitmapUnion, hashes(dorisformat.BitmapHashInts, dorisformat.BitmapHashInts, dorisformat.BitmapHashStrings)},
	"bitmap_hash64":    {BitmapUnion, hashes(dorisformat.BitmapHash64Ints, dorisformat.BitmapHash64Ints, dorisformat.BitmapHash64Strings)},
	"hll_hash":         {HLLUnion, hashes(dorisformat.HLLHashInts, dorisformat.HLLHashInts, dorisformat.HLLHashStrings)},
	"bitmap_union":     {BitmapUnion, sketches(column.Bitmap)},
	"bitmap_intersect": {BitmapIntersect, sketches(column.Bitmap)},
	"hll_union":        {HLLUnion, sketches(column.HLL)},
}

func isAggregate(s *syntax) bool {
	_, ok := aggregates[s.function]
	return ok
}

func holdsAggregate(s *syntax) bool {
	return isAggregate(s) || slices.ContainsFunc(s.args, holdsAggregate)
}

func (b *binder) aggregate(s *syntax) (*node, error) {
	definition := aggregates[s.function]
	aggregate := Aggregate{Func: definition.fn, text: s.text()}
	var arg *node
	if !s.star || definition.fn != Count {
		err := s.checkArity(1, 1)
		if err != nil {
			return nil, err
		}
		inner := s.args[0]
		if (s.function == "bitmap_union" || s.function == "hll_union") && aggregates[inner.function].fn == definition.fn {
			return b.aggregate(inner) // Doris's way to write the inner call as an aggregate
		}
		if arg, err = b.onRows(inner); err != nil {
			return nil, err
		}
		if arg, err = definition.prepare(b, s, arg.at(inner)); err != nil {
			return nil, err
		}
		aggregate.Arg = arg.typ
	}
	aggregate.Result = resultOf(aggregate)
	b.plan.Aggregates = append(b.plan.Aggregates, aggregate)
	return b.carry(s, arg, aggregate.Result), nil
}

func resultOf(a Aggregate) column.Type {
	switch {
	case a.Func == BitmapUnion || a.Func == BitmapIntersect:
		return bitmapType
	case a.Func == HLLUnion:
		return hllType
	case a.Func == Min || a.Func == Max || a.Arg.Kind == column.Uint64:
		return a.Arg
	case a.Arg.IsFloat():
		return column.Type{Kind: column.Float64}
	case a.Arg.Kind == column.Decimal:
		return column.Type{Kind: column.Decimal, Precision: column.MaxDigits, Scale: a.Arg.Scale}
	}
	return bigintType
}

func presence(_ *binder, _ *syntax, arg *node) (*node, error) {
	return apply(column.Type{Kind: column.Bool}, func(out *column.Vector, args []*column.Vector) error {
		out.Words = column.Resize(out.Words, args[0].Len())
		for i := range out.Words {
			out.Words[i] = column.BoolWord(!args[0].IsNull(i))
		}
		return nil
	}, arg), nil
}

func summand(_ *binder, call *syntax, arg *node) (*node, error) {
	if arg.typ.Kind > column.Decimal {
		return nil, wrongType(call, arg, "a number")
	}
	return arg, nil
}

func ordered(_ *binder, call *syntax, arg *node) (*node, error) {
	if arg.typ.IsSketch() {
		return nil, wrongType(call, arg, "values that have an order")
	}
	return comparableFloats(arg), nil
}

func sketches(kind column.Kind) func(*binder, *syntax, *node) (*node, error) {
	return func(_ *binder, call *syntax, arg *node) (*node, error) {
		arg, err := sketchArg(call, arg, kind)
		if err != nil {
			return nil, err
		}
		return validated(arg, kind), nil
	}
}
