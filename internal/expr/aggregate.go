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
	prepare prepareFunc
}

// prepareFunc checks an aggregate's argument, and converts it to what [Func] takes.
type prepareFunc = func(b *binder, call *syntax, arg term) term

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

func (b *binder) aggregate(s *syntax) term {
	definition := aggregates[s.function]
	var args []term
	if !s.star || definition.fn != Count {
		if b.checkArity(s, 1, 1); b.err != nil {
			return null(s, column.Type{})
		}
		inner := s.args[0]
		if (s.function == "bitmap_union" || s.function == "hll_union") && aggregates[inner.function].fn == definition.fn {
			return b.aggregate(inner) // Doris's way to write the inner call as an aggregate
		}
		args = []term{b.onRows(inner)}
	}
	result := b.share(s, signature{function: s.function}, args, func() term {
		aggregate := Aggregate{Func: definition.fn, text: s.name()}
		var arg term
		if args != nil {
			arg = definition.prepare(b, s, args[0])
			aggregate.Arg = arg.typ
		}
		aggregate.Result = resultOf(aggregate)
		b.plan.Aggregates = append(b.plan.Aggregates, aggregate)
		return term{b.carry(arg.node, aggregate.Result), s}
	})
	if b.err == nil {
		if arg := b.plan.rows[result.input]; arg != nil && arg.skipped != nil && !slices.Contains(b.output.skipped, arg.skipped) {
			b.output.skipped = append(b.output.skipped, arg.skipped)
		}
	}
	return result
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

func presence(_ *binder, _ *syntax, arg term) term { return isNull(arg, false) }

func summand(b *binder, call *syntax, arg term) term {
	switch {
	case arg.typ.IsText():
		return b.numeric(call, arg)
	case arg.typ.Kind > column.Decimal:
		return b.wrongType(call, arg, "a number")
	}
	return arg
}

func ordered(b *binder, call *syntax, arg term) term {
	if arg.typ.IsSketch() {
		return b.wrongType(call, arg, "values that have an order")
	}
	return comparableFloats(arg)
}

func sketches(kind column.Kind) prepareFunc {
	return func(b *binder, call *syntax, arg term) term { return validated(b.sketch(call, arg, kind), kind) }
}
