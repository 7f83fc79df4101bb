package expr

import (
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// searchedCase takes pairs of a condition and a value, and then the value for all other rows.
func searchedCase(b *binder, _ *syntax, args []term) term {
	var conditions, values []term
	for i := 0; i+1 < len(args); i += 2 {
		conditions, values = append(conditions, b.condition(args[i])), append(values, args[i+1])
	}
	return b.choose(conditions, append(values, args[len(args)-1]))
}

func simpleCase(b *binder, call *syntax, args []term) term {
	cases := append([]term(nil), args[1:]...)
	for i := 0; i+1 < len(cases); i += 2 {
		cases[i] = b.share(cases[i].at, signature{function: "="}, []term{args[0], cases[i]}, func() term { return b.compare("=", args[0], cases[i]) })
	}
	return searchedCase(b, call, cases)
}

func coalesce(b *binder, _ *syntax, args []term) term {
	var conditions []term
	for _, arg := range args[:len(args)-1] {
		conditions = append(conditions, isNull(arg, false))
	}
	return b.choose(conditions, args)
}

func nullIf(b *binder, call *syntax, args []term) term {
	args = b.unify(args, false)
	return b.choose([]term{isTrue(b.compare("=", args[0], args[1]))}, []term{null(call, args[0].typ), args[0]})
}

// choose gives the value of the first true condition, or else the one value more.
func (b *binder) choose(conditions, values []term) term {
	values = b.unify(values, false)
	labels, constants := &column.Vector{Type: values[0].typ}, true
	for _, value := range values {
		if constants = constants && value.value != nil && value.typ.IsText(); constants {
			labels.Append(value.value)
		}
	}
	var args []term
	for i, value := range values {
		if constants {
			value = word(value.at, intType, int64(i))
		}
		args = append(append(args, conditions[i:min(i+1, len(conditions))]...), value)
	}
	if constants {
		return labelled(choose(args...), labels)
	}
	return choose(args...)
}

// labelled gives row i of labels where x is i. It is coded, and so cheap to group and to test.
func labelled(x term, labels *column.Vector) term {
	result := applyWith(labels.Type, func() kernel {
		var flat column.Vector
		return func(out *output, args []*column.Vector) {
			out.Dict, out.Codes = labels, column.Resize(out.Codes, args[0].Len())
			for row, i := range args[0].Flat(&flat).Words {
				out.Codes[row] = uint32(i)
			}
		}
	}, x)
	result.raw = true
	return result
}

// choose takes pairs of a condition that is never NULL and a value, and a last value.
func choose(args ...term) term {
	last := len(args) - 1
	if last == 0 {
		return args[0]
	}
	fill := chooseWords
	if args[last].typ.IsBytes() {
		fill = chooseBytes
	}
	result := apply(args[last].typ, fill, args...)
	result.guard = func(args []operand, row int) fault {
		for i := 0; i < last; i += 2 {
			if f := args[i].faultIn(row); f != 0 {
				return f
			} else if args[i].holds(row, 1) {
				return args[i+1].faultIn(row)
			}
		}
		return args[last].faultIn(row)
	}
	result.estimate = func(out *extent, args []*extent) {
		for i := 0; i < last; i += 2 {
			if out.fails = out.fails || args[i].fails; args[i].may(1) {
				out.include(args[i+1])
			}
			if !args[i].may(0) {
				return
			}
		}
		out.include(args[last])
	}
	return result
}

func chooseWords(out *output, args []*column.Vector) {
	last := len(args) - 1
	out.Append(args[last])
	for i := last - 2; i >= 0; i -= 2 {
		words, value := out.Words, args[i+1]
		conditions, others := args[i].Words[:len(words)], value.Words[:len(words)]
		if _, most := simd.MinMax(conditions); most == 0 {
			continue
		}
		for row, chosen := range conditions {
			words[row] ^= (words[row] ^ others[row]) & -chosen
		}
		if len(out.Nulls)+len(value.Nulls) > 0 {
			out.Nulls = append(out.Nulls, make([]bool, len(words)-len(out.Nulls))...)
			for row, null := range out.Nulls[:len(conditions)] {
				chosen := conditions[row]
				out.Nulls[row] = column.BoolWord(null)&^chosen|column.BoolWord(value.IsNull(row))&chosen != 0
			}
		}
	}
}

func chooseBytes(out *output, args []*column.Vector) {
	last := len(args) - 1
	for row := range args[0].Words {
		i := 0
		for i < last && args[i].Words[row] == 0 {
			i += 2
		}
		if value := args[min(i+1, last)]; value.IsNull(row) {
			out.AppendNull()
		} else if out.hasRoom() {
			out.AppendBytes(value.Bytes(row))
		}
	}
}
