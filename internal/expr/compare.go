package expr

import (
	"bytes"
	"cmp"
	"math"

	"github.com/doris-etl/doris-etl/internal/column"
)

func comparison(b *binder, call *syntax, args []term) term {
	return b.compare(call.function, args[0], args[1])
}

func between(b *binder, _ *syntax, args []term) term {
	return junction("AND", b.compare(">=", args[0], args[1]), b.compare("<=", args[0], args[2]))
}

func notDistinct(b *binder, _ *syntax, args []term) term {
	return junction("OR", isTrue(b.compare("=", args[0], args[1])), junction("AND", isNull(args[0], true), isNull(args[1], true)))
}

func (b *binder) compare(operator string, x, y term) term {
	operands := b.unify([]term{x, y}, true)
	x, y = comparableFloats(operands[0]), comparableFloats(operands[1])
	switch operator {
	case "=", "!=":
		return equal(x, y, column.BoolWord(operator == "="))
	case "<", ">=":
		return less(x, y, column.BoolWord(operator == "<"))
	}
	return less(y, x, column.BoolWord(operator == ">"))
}

// equal gives the word yes where x and y are equal, and its opposite where they are not.
func equal(x, y term, yes int64) term {
	result := eachWord(boolType, func(_ *output, dst []int64, args []*column.Vector) {
		xs, ys := args[0], args[1]
		if xs.Type.IsBytes() {
			for row := range dst {
				dst[row] = column.BoolWord(!bytes.Equal(xs.Bytes(row), ys.Bytes(row))) ^ yes
			}
			return
		}
		others := ys.Words[:len(dst)]
		for row, x := range xs.Words[:len(dst)] {
			dst[row] = column.BoolWord(x != others[row]) ^ yes
		}
	}, x, y)
	result.estimate = func(out *extent, args []*extent) {
		out.ofTest(args, yes, func() bool { return !args[0].isBelow(args[1]) && !args[1].isBelow(args[0]) })
	}
	return result
}

// less gives the word yes where x is less than y, and its opposite where it is not.
func less(x, y term, yes int64) term {
	return eachWord(boolType, func(_ *output, dst []int64, args []*column.Vector) {
		xs, ys := args[0], args[1]
		if xs.Type.IsBytes() {
			for row := range dst {
				dst[row] = column.BoolWord(order(xs, row, ys, row) >= 0) ^ yes
			}
			return
		}
		others := ys.Words[:len(dst)]
		if kind := xs.Type.Kind; kind == column.Uint64 || xs.Type.IsFloat() {
			for row, x := range xs.Words[:len(dst)] {
				dst[row] = column.BoolWord(rank(kind, x) >= rank(kind, others[row])) ^ yes
			}
			return
		}
		for row, x := range xs.Words[:len(dst)] {
			dst[row] = column.BoolWord(x >= others[row]) ^ yes
		}
	}, x, y).monotone()
}

// order compares two values of one type that are not NULL.
func order(xs *column.Vector, x int, ys *column.Vector, y int) int {
	switch t := xs.Type; {
	case !t.IsBytes():
		return cmp.Compare(rank(t.Kind, xs.Words[x]), rank(t.Kind, ys.Words[y]))
	case t.Kind == column.Decimal:
		return xs.Unscaled(x).Compare(ys.Unscaled(y))
	}
	return bytes.Compare(xs.Bytes(x), ys.Bytes(y))
}

// rank returns a signed number with the order of a word. It puts the NaN of
// [comparableFloats] last, as Doris does.
func rank(kind column.Kind, w int64) int64 {
	switch kind {
	case column.Uint64:
		return w ^ math.MinInt64
	case column.Float32, column.Float64:
		return w ^ w>>63&math.MaxInt64
	}
	return w
}

// comparableFloats gives floats that are equal in SQL the same bits: -0 becomes
// 0, and every NaN the same one.
func comparableFloats(x term) term {
	if !x.typ.IsFloat() {
		return x
	}
	return eachWord(x.typ, func(_ *output, dst []int64, args []*column.Vector) {
		for row, w := range args[0].Words[:len(dst)] {
			dst[row] = comparableFloat(w)
		}
	}, x).monotone()
}

func comparableFloat(w int64) int64 {
	if f := math.Float64frombits(uint64(w)); f == 0 {
		return 0
	} else if math.IsNaN(f) {
		return floatWord(math.NaN())
	}
	return w
}
