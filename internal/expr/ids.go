package expr

import (
	"errors"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

var errBadID = errors.New("but to_bitmap holds only whole numbers from 0 to 2^64-1")

// ids checks and converts the argument of to_bitmap.
func ids(b *binder, call *syntax, arg term) term {
	read, remedy := integerID, "bitmap_agg keeps negative ids, and --skip-bad-ids counts and skips them"
	switch t := arg.typ; {
	case t.Kind == column.Uint64 || t.Kind == column.Null:
		return arg
	case t.IsText():
		read, remedy = textID, "bitmap_hash64 takes any text, and --skip-bad-ids counts and skips such ids"
	case t.Kind == column.Decimal && t.Scale == 0:
		remedy = "--skip-bad-ids counts and skips such ids"
	case !t.IsInteger():
		return b.wrongType(call, arg, "integers or their text")
	}
	convert := wordKernel(func(out *output, dst []int64, args []*column.Vector) {
		for row := range dst {
			id, ok := read(args[0], row)
			if dst[row] = int64(id); !ok {
				out.fail(row, errBadID)
			}
		}
	})
	x := apply(idType, func(out *output, args []*column.Vector) {
		if least, _ := simd.MinMax(args[0].Words); least >= 0 && !args[0].Type.IsBytes() {
			out.borrow(args[0])
		} else {
			convert.strict(out, args)
		}
	}, arg).blaming(remedy)
	if b.options.SkipBadIDs {
		x.tolerant, x.skipped = true, new(atomic.Int64)
	}
	return x
}

func integerID(v *column.Vector, row int) (uint64, bool) {
	x := v.Unscaled(row)
	return x.Lo, x.Hi == 0
}

func textID(v *column.Vector, row int) (uint64, bool) { return dorisformat.ParseID(v.Bytes(row)) }

// signedIDs is the argument of bitmap_agg, whose words are the ids as they are.
func signedIDs(b *binder, call *syntax, arg term) term {
	switch t := arg.typ; {
	case t.IsText() || t.Kind == column.Decimal && t.Scale == 0:
		return b.cast(arg, bigintType)
	case !t.IsInteger() && t.Kind != column.Null:
		return b.wrongType(call, arg, "integers")
	}
	return arg
}

// hashes hashes each value's text, as Doris does.
func hashes(signed func([]uint64, []int64), unsigned func([]uint64, []uint64), texts func([]uint64, []byte, []column.Span)) prepareFunc {
	return func(b *binder, call *syntax, arg term) term {
		switch t := arg.typ; {
		case t.IsFloat():
			return b.fail(arg.at, "%s is %s, whose text differs between Doris releases, so its hash would too; hash an integer or a string",
				arg.at.name(), t)
		case t.Kind > column.Uint64:
			arg = b.text(call, arg)
		}
		return eachWord(idType, func(out *output, _ []int64, args []*column.Vector) {
			switch in := args[0]; {
			case in.Type.IsBytes():
				texts(out.Bits(), in.Data, in.Spans)
			case in.Type.Kind == column.Uint64:
				unsigned(out.Bits(), in.Bits())
			default:
				signed(out.Bits(), in.Words)
			}
		}, arg)
	}
}
