package expr

import (
	"fmt"
	"math"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// ids checks and converts the argument of to_bitmap.
func ids(b *binder, call *syntax, arg *node) (*node, error) {
	read, remedy := integerID, "bitmap_agg keeps negative ids, and --skip-bad-ids counts and skips them"
	switch t := arg.typ; {
	case t.Kind == column.Uint64 || t.Kind == column.Null:
		return arg, nil
	case t.IsText():
		read, remedy = textID, "bitmap_hash64 takes any text, and --skip-bad-ids counts and skips such ids"
	case t.Kind == column.Decimal && t.Scale == 0:
		remedy = "--skip-bad-ids counts and skips such ids"
	case !t.IsInteger():
		return nil, wrongType(call, arg, "integers or their text")
	}
	skip, skipped := b.options.SkipBadIDs, b.output.skipped
	n := &node{typ: idType, args: []*node{arg}, counts: skip}
	n.newKernel = func() kernel {
		out := new(column.Vector)
		return func(args []*column.Vector) (*column.Vector, error) {
			in := args[0]
			if least, _ := simd.MinMax(in.Words); least >= 0 && !in.Type.IsBytes() {
				return in, nil
			}
			out.Reset(idType)
			bad := int64(0)
			for row := range in.Len() {
				switch id, ok := read(in, row); {
				case in.IsNull(row):
					out.AppendNull()
				case ok:
					out.AppendWord(int64(id))
				case skip:
					out.AppendNull()
					bad++
				default:
					return nil, &RowError{row, fmt.Errorf("%s is %s, but to_bitmap holds only whole numbers from 0 to 2^64-1; %s",
						arg.name(), show(in, row), remedy)}
				}
			}
			skipped.Add(bad)
			return out, nil
		}
	}
	return n, nil
}

func integerID(v *column.Vector, row int) (uint64, bool) {
	x := v.Unscaled(row)
	return x.Lo, x.Hi == 0
}

func textID(v *column.Vector, row int) (uint64, bool) { return dorisformat.ParseID(v.Bytes(row)) }

// signedIDs is the argument of bitmap_agg, whose words are the ids as they are.
func signedIDs(_ *binder, call *syntax, arg *node) (*node, error) {
	if !arg.typ.IsInteger() && arg.typ.Kind != column.Null {
		return nil, wrongType(call, arg, "integers")
	}
	return arg, nil
}

// hashes hashes each value's text, as Doris does.
func hashes(signed func([]uint64, []int64), unsigned func([]uint64, []uint64), texts func([]uint64, []byte, []column.Span),
) func(*binder, *syntax, *node) (*node, error) {
	return func(_ *binder, call *syntax, arg *node) (*node, error) {
		switch t := arg.typ; {
		case t.IsFloat():
			return nil, arg.syntax.errorf("%s is %s, whose text differs between Doris releases, so its hash would too; hash an integer or a string",
				arg.name(), t)
		case t.IsSketch():
			return nil, wrongType(call, arg, "plain values")
		case t.Kind > column.Uint64 && !t.IsText():
			arg = asText(arg)
		}
		return apply(idType, func(out *column.Vector, args []*column.Vector) error {
			in := args[0]
			out.Words = column.Resize(out.Words, in.Len())
			switch {
			case in.Type.IsBytes():
				texts(out.Bits(), in.Data, in.Spans)
			case in.Type.Kind == column.Uint64:
				unsigned(out.Bits(), in.Bits())
			default:
				signed(out.Bits(), in.Words)
			}
			keepNulls(out, in)
			return nil
		}, arg), nil
	}
}

// keepNulls makes out, a vector of words, NULL where in is.
func keepNulls(out, in *column.Vector) {
	out.Nulls = append(out.Nulls[:0], in.Nulls...)
	for i, null := range in.Nulls {
		out.Words[i] &= column.BoolWord(null) - 1
	}
}

func asText(arg *node) *node {
	return eachRow(stringType, func(out *column.Vector, args []*column.Vector, row int) error {
		out.EndBytes(args[0].AppendText(out.Data, row))
		return nil
	}, arg)
}

// comparableFloats gives floats that are equal in SQL the same bits: -0 becomes
// 0, and every NaN the same one.
func comparableFloats(arg *node) *node {
	if !arg.typ.IsFloat() {
		return arg
	}
	return apply(arg.typ, func(out *column.Vector, args []*column.Vector) error {
		in := args[0]
		out.Words, out.Nulls = append(out.Words, in.Words...), append(out.Nulls, in.Nulls...)
		for i := range out.Words {
			if f := in.Float(i); f == 0 {
				out.Words[i] = 0
			} else if math.IsNaN(f) {
				out.Words[i] = int64(math.Float64bits(math.NaN()))
			}
		}
		return nil
	}, arg)
}
