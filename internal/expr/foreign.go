package expr

import (
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

var binaryType = column.Type{Kind: column.Binary}

// conversion is between a BITMAP and another system's bytes, for ids of so many bits.
type conversion = func(dst, src []byte, bits int) ([]byte, error)

// fromForeign reads another system's bitmaps. If bits is zero, the call gives them.
func fromForeign(what string, convert conversion, bits int) bindFunc {
	return func(b *binder, call *syntax, args []term) term {
		if t := args[0].typ; !t.IsText() && t.Kind != column.Null {
			return b.wrongType(call, args[0], "the bytes of "+what)
		}
		bits := b.idWidth(call, args, bits)
		x := converted(bitmapType, convert, args[0], bits)
		x.explain = func(_ []*column.Vector, cause error) error {
			return fmt.Errorf("%s is not %s with ids of %d bits: %w", args[0].at.name(), what, bits, cause)
		}
		return x
	}
}

// toForeign is the way back.
func toForeign(convert conversion, bits int) bindFunc {
	return func(b *binder, call *syntax, args []term) term {
		x := converted(binaryType, convert, sketches(column.Bitmap)(b, call, args[0]), b.idWidth(call, args, bits))
		x.explain = func(_ []*column.Vector, cause error) error { return fmt.Errorf("%s: %w", call.name(), cause) }
		return x
	}
}

func converted(to column.Type, convert conversion, arg term, bits int) term {
	return eachRow(to, func(out *column.Vector, args []*column.Vector, row int) error {
		data, err := convert(out.Data, args[0].Bytes(row), bits)
		if err == nil {
			out.EndBytes(data)
		}
		return err
	}, arg)
}

func (b *binder) idWidth(call *syntax, args []term, implied int) int {
	if len(args) == 1 {
		return implied
	}
	width := b.fold(args[1])
	if width.value == nil || !width.typ.IsInteger() || !slices.Contains([]int64{8, 16, 32, 64}, width.value.Words[0]) {
		b.fail(width.at, "%s needs the bits of ClickHouse's ids: 8, 16, 32 or 64, as in its type AggregateFunction(groupBitmap, UInt32)", call.function)
		return 0
	}
	return int(width.value.Words[0])
}
