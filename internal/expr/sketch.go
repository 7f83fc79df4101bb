package expr

import (
	"fmt"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
)

var functions = map[string]function{
	"bitmap_count":       {1, 1, cardinality(column.Bitmap)},
	"hll_cardinality":    {1, 1, cardinality(column.HLL)},
	"bitmap_from_base64": {1, 1, fromBase64(column.Bitmap)},
	"hll_from_base64":    {1, 1, fromBase64(column.HLL)},
	"bitmap_to_base64":   {1, 1, toBase64(column.Bitmap)},
	"hll_to_base64":      {1, 1, toBase64(column.HLL)},
}

type bindFunc = func(call *syntax, args []*node) (*node, error)

// Cardinality checks a Bitmap or an HLL value and returns its count.
func Cardinality(kind column.Kind, value []byte) (uint64, error) {
	if kind == column.Bitmap {
		return dorisformat.BitmapCount(value)
	}
	return dorisformat.HLLCardinality(value)
}

// sketchArg accepts a sketch of the given kind, or bytes that may be one.
func sketchArg(call *syntax, arg *node, kind column.Kind) (*node, error) {
	want := column.Type{Kind: kind}
	switch arg.typ.Kind {
	case kind, column.Binary:
		return arg, nil
	case column.Null:
		return nulls(want, arg), nil
	}
	sources := "what to_bitmap or bitmap_from_base64 gives"
	if kind == column.HLL {
		sources = "what hll_hash or hll_from_base64 gives"
	}
	return nil, wrongType(call, arg, fmt.Sprintf("%s values (%s, or a column of their bytes)", want, sources))
}

func notASketch(arg *node, kind column.Kind, cause error) error {
	return fmt.Errorf("%s is not a Doris %s: %w", arg.name(), column.Type{Kind: kind}, cause)
}

// validated returns the bytes of arg as sketches, once it has checked them.
func validated(arg *node, kind column.Kind) *node {
	if arg.typ.Kind == kind {
		return arg
	}
	n := &node{typ: column.Type{Kind: kind}, args: []*node{arg}, syntax: arg.syntax}
	n.newKernel = func() kernel {
		out := new(column.Vector)
		return func(args []*column.Vector) (*column.Vector, error) {
			in := args[0]
			for row := range in.Len() {
				if in.IsNull(row) {
					continue
				}
				if _, err := Cardinality(kind, in.Bytes(row)); err != nil {
					return nil, &RowError{row, notASketch(arg, kind, err)}
				}
			}
			*out = *in
			out.Type = n.typ
			return out, nil
		}
	}
	return n
}

func cardinality(kind column.Kind) bindFunc {
	return func(call *syntax, args []*node) (*node, error) {
		arg, err := sketchArg(call, args[0], kind)
		if err != nil {
			return nil, err
		}
		return apply(bigintType, func(out *column.Vector, args []*column.Vector) error {
			in := args[0]
			for row := range in.Len() {
				var count uint64 // of NULL too, in Doris
				if !in.IsNull(row) {
					var err error
					if count, err = Cardinality(kind, in.Bytes(row)); err != nil {
						return &RowError{row, notASketch(arg, kind, err)}
					}
				}
				out.AppendWord(int64(count))
			}
			return nil
		}, arg), nil
	}
}

// canonical rewrites sketches of any form in the one that we write.
func canonical(arg *node, kind column.Kind) *node {
	return eachRowWith(column.Type{Kind: kind}, func() rowKernel {
		var sketch interface {
			Reset()
			Union([]byte) error
			AppendTo([]byte) []byte
		} = new(dorisformat.HLL)
		if kind == column.Bitmap {
			sketch = new(dorisformat.BitmapBuilder)
		}
		return func(out *column.Vector, args []*column.Vector, row int) error {
			sketch.Reset()
			if err := sketch.Union(args[0].Bytes(row)); err != nil {
				return notASketch(arg, kind, err)
			}
			out.EndBytes(sketch.AppendTo(out.Data))
			return nil
		}
	}, arg)
}

func fromBase64(kind column.Kind) bindFunc {
	return func(call *syntax, args []*node) (*node, error) {
		text := args[0]
		if !text.typ.IsText() && text.typ.Kind != column.Null {
			return nil, wrongType(call, text, "text")
		}
		decoded := eachRow(column.Type{Kind: column.Binary}, func(out *column.Vector, args []*column.Vector, row int) error {
			data, err := dorisformat.AppendFromBase64(out.Data, args[0].Bytes(row))
			if err != nil {
				return notASketch(text, kind, err)
			}
			out.EndBytes(data)
			return nil
		}, text)
		return canonical(decoded.at(text.syntax), kind), nil
	}
}

func toBase64(kind column.Kind) bindFunc {
	return func(call *syntax, args []*node) (*node, error) {
		arg, err := sketchArg(call, args[0], kind)
		if err != nil {
			return nil, err
		}
		if arg.typ.Kind != kind {
			arg = canonical(arg, kind)
		}
		return eachRow(stringType, func(out *column.Vector, args []*column.Vector, row int) error {
			out.EndBytes(dorisformat.AppendBase64(out.Data, args[0].Bytes(row)))
			return nil
		}, arg), nil
	}
}
