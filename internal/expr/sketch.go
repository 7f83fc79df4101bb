package expr

import (
	"fmt"
	"strconv"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
)

// maxListedMembers keeps the text of a bitmap below the limit on one value.
const maxListedMembers = 50_000_000

// Cardinality checks a Bitmap or an HLL value and returns its count.
func Cardinality(kind column.Kind, value []byte) (uint64, error) {
	if kind == column.Bitmap {
		return dorisformat.BitmapCount(value)
	}
	return dorisformat.HLLCardinality(value)
}

// sketch accepts a sketch of the given kind, or bytes that may be one.
func (b *binder) sketch(call *syntax, arg term, kind column.Kind) term {
	want, sources := column.Type{Kind: kind}, "to_bitmap or bitmap_from_base64"
	if kind == column.HLL {
		sources = "hll_hash or hll_from_base64"
	}
	switch arg.typ.Kind {
	case kind, column.Binary:
		return arg
	case column.Null:
	default:
		b.wrongType(call, arg, fmt.Sprintf("%s values (what %s gives, or a column of their bytes)", want, sources))
	}
	return null(arg.at, want)
}

// reading has a failure of x told as its argument not being a sketch.
func (x term) reading(kind column.Kind) term {
	x.explain = func(_ []*column.Vector, cause error) error {
		return fmt.Errorf("%s is not a Doris %s: %w", x.args[0].at.name(), column.Type{Kind: kind}, cause)
	}
	return x
}

// validated returns the bytes of arg as sketches, once it has checked them.
func validated(arg term, kind column.Kind) term {
	if arg.typ.Kind == kind {
		return arg
	}
	return eachSpan(column.Type{Kind: kind}, func(args []*column.Vector, row int) (start, end int, err error) {
		_, err = Cardinality(kind, args[0].Bytes(row))
		return 0, len(args[0].Bytes(row)), err
	}, arg).reading(kind)
}

func cardinality(kind column.Kind) bindFunc {
	return func(b *binder, call *syntax, args []term) term {
		return apply(bigintType, func(out *output, args []*column.Vector) {
			for row := range args[0].Len() {
				if args[0].IsNull(row) {
					out.AppendWord(0) // as in Doris
				} else if count, err := Cardinality(kind, args[0].Bytes(row)); err != nil {
					out.appendFailure(err)
				} else {
					out.AppendWord(int64(count))
				}
			}
		}, b.sketch(call, args[0], kind)).reading(kind)
	}
}

// setOperation combines bitmaps from left to right. In Doris, only bitmap_or skips a NULL.
func setOperation(combine func(dst, a, b []byte) ([]byte, error)) bindFunc {
	return func(b *binder, call *syntax, args []term) term {
		result := sketches(column.Bitmap)(b, call, args[0])
		for _, arg := range args[1:] {
			left, right := result, sketches(column.Bitmap)(b, call, arg)
			result = eachRow(bitmapType, func(out *column.Vector, args []*column.Vector, row int) error {
				data, err := combine(out.Data, args[0].Bytes(row), args[1].Bytes(row))
				if err == nil {
					out.EndBytes(data)
				}
				return err
			}, left, right)
			if call.function == "bitmap_or" {
				result = choose(isNull(left, true), right, isNull(right, true), left, result)
			}
		}
		return result
	}
}

func bitmapContains(b *binder, call *syntax, args []term) term {
	bitmap, id := b.fold(b.sketch(call, args[0], column.Bitmap)), signedIDs(b, call, args[1])
	if bitmap.value == nil || bitmap.value.IsNull(0) {
		return eachRow(boolType, func(out *column.Vector, args []*column.Vector, row int) error {
			found, err := dorisformat.BitmapContains(args[0].Bytes(row), uint64(args[1].Words[row]))
			if err == nil {
				out.AppendWord(column.BoolWord(found))
			}
			return err
		}, bitmap, id).reading(column.Bitmap)
	}
	set, err := dorisformat.ToRoaring64(bitmap.value.Bytes(0))
	if err != nil {
		return b.fail(bitmap.at, "this is not a Doris BITMAP: %w", err)
	}
	return eachWord(boolType, func(_ *output, dst []int64, args []*column.Vector) {
		for row, id := range args[0].Bits() {
			dst[row] = column.BoolWord(set.Contains(id))
		}
	}, id)
}

func bitmapToString(b *binder, call *syntax, args []term) term {
	return eachRow(stringType, func(out *column.Vector, args []*column.Vector, row int) error {
		if count, _ := dorisformat.BitmapCount(args[0].Bytes(row)); count > maxListedMembers {
			return fmt.Errorf("%s would list %d members, more than the limit of %d; bitmap_to_base64 takes any number", call.name(), count, maxListedMembers)
		}
		members, err := dorisformat.BitmapMembers(args[0].Bytes(row))
		if err != nil {
			return err
		}
		data := out.Data
		for id := range members {
			data = append(strconv.AppendUint(data, id, 10), ',')
		}
		out.EndBytes(data[:max(len(data)-1, len(out.Data))])
		return nil
	}, sketches(column.Bitmap)(b, call, args[0]))
}

// rewritten gives sketches of any form the one that we write.
func rewritten(arg term, kind column.Kind) term {
	return applyWith(column.Type{Kind: kind}, func() kernel {
		var sketch interface {
			Reset()
			Union([]byte) error
			AppendTo([]byte) []byte
		} = new(dorisformat.HLL)
		if kind == column.Bitmap {
			sketch = new(dorisformat.BitmapBuilder)
		}
		return rowKernel(func(out *column.Vector, args []*column.Vector, row int) error {
			sketch.Reset()
			err := sketch.Union(args[0].Bytes(row))
			if err == nil {
				out.EndBytes(sketch.AppendTo(out.Data))
			}
			return err
		}).strict
	}, arg).reading(kind)
}

func fromBase64(kind column.Kind) bindFunc {
	return func(b *binder, call *syntax, args []term) term {
		if t := args[0].typ; !t.IsText() && t.Kind != column.Null {
			return b.wrongType(call, args[0], "text")
		}
		decoded := eachRow(column.Type{Kind: column.Binary}, func(out *column.Vector, args []*column.Vector, row int) error {
			data, err := dorisformat.AppendFromBase64(out.Data, args[0].Bytes(row))
			if err == nil {
				out.EndBytes(data)
			}
			return err
		}, args[0])
		return rewritten(decoded.reading(kind), kind)
	}
}

func toBase64(kind column.Kind) bindFunc {
	return func(b *binder, call *syntax, args []term) term {
		arg := b.sketch(call, args[0], kind)
		if arg.typ.Kind != kind {
			arg = rewritten(arg, kind)
		}
		return eachRow(stringType, func(out *column.Vector, args []*column.Vector, row int) error {
			out.EndBytes(dorisformat.AppendBase64(out.Data, args[0].Bytes(row)))
			return nil
		}, arg)
	}
}
