package expr

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/internal/column"
)

// node is a typed expression: a constant, a column of the batch, ids, or a kernel on
// other nodes. It never changes once it is bound, so goroutines share it.
type node struct {
	typ   column.Type
	value *column.Vector // of a constant: one row
	ids   *IDCall
	input int // if there is no value, no ids and no kernel

	args      []term
	newKernel func() kernel
	fixed     bool // it depends on no column
	raw       bool // the kernel takes coded vectors too, and sees every batch

	// explain words a failure, given the arguments in that row.
	explain func(args []*column.Vector, cause error) error
	// tolerant leaves a row in which the kernel fails NULL, and counts it in skipped if that is set.
	tolerant bool
	skipped  *atomic.Int64
	// guard says which fault of the arguments matters in a row, if not every one does.
	guard func(args []operand, row int) fault

	// monotonic reports whether the least and the greatest result, and any failure,
	// come of the least and greatest arguments. If not, estimate may tell something.
	monotonic func(args []*extent) bool
	estimate  func(out *extent, args []*extent)

	junction string // AND or OR, if it is one
	spelled  *node  // the time of which this text is the spelling
}

func (n *node) isInput() bool {
	return n.newKernel == nil && n.value == nil && n.ids == nil && n.input != unknownInput
}

// term is a node at one of the places where it is written.
type term struct {
	*node
	at *syntax
}

// kernel fills out, which is empty, from flat vectors of one length.
type kernel func(out *output, args []*column.Vector)

func constant(at *syntax, value *column.Vector) term {
	return term{&node{typ: value.Type, value: value, fixed: true}, at}
}

func word(at *syntax, t column.Type, w int64) term {
	return constant(at, &column.Vector{Type: t, Words: []int64{w}})
}

func null(at *syntax, t column.Type) term {
	value := &column.Vector{Type: t}
	value.AppendNull()
	return constant(at, value)
}

// apply returns a kernel's node. It is named as its first argument is, which suits a cast.
func apply(t column.Type, k kernel, args ...term) term {
	return applyWith(t, func() kernel { return k }, args...)
}

// applyWith is apply for a kernel that needs memory of its own.
func applyWith(t column.Type, newKernel func() kernel, args ...term) term {
	fixed := !slices.ContainsFunc(args, func(arg term) bool { return !arg.fixed })
	return term{&node{typ: t, args: args, newKernel: newKernel, fixed: fixed}, args[0].at}
}

// retyped gives x's words or bytes another type, in which they have the same order.
func retyped(x term, t column.Type) term {
	return apply(t, func(out *output, args []*column.Vector) { out.borrow(args[0]) }, x).monotone()
}

// wordKernel sets the words of all rows. Those in which an argument is NULL do not matter.
type wordKernel func(out *output, dst []int64, args []*column.Vector)

// eachWord returns a node that is NULL where any argument is.
func eachWord(t column.Type, f wordKernel, args ...term) term { return apply(t, f.strict, args...) }

func (f wordKernel) strict(out *output, args []*column.Vector) {
	out.Words = column.Resize(out.Words, args[0].Len())
	out.inheritNulls(args)
	f(out, out.Words, args)
	out.zeroNulls()
}

// rowKernel appends the result for a row in which no argument is NULL, or says why there is none.
type rowKernel func(out *column.Vector, args []*column.Vector, row int) error

// eachRow returns a node that is NULL where any argument is.
func eachRow(t column.Type, f rowKernel, args ...term) term { return apply(t, f.strict, args...) }

func (f rowKernel) strict(out *output, args []*column.Vector) {
	nullable := slices.ContainsFunc(args, func(arg *column.Vector) bool { return len(arg.Nulls) > 0 })
	for row := range args[0].Len() {
		if nullable && slices.ContainsFunc(args, func(arg *column.Vector) bool { return arg.IsNull(row) }) {
			out.AppendNull()
		} else if out.hasRoom() {
			out.appendFailure(f(&out.Vector, args, row))
		}
	}
}

func (x term) monotone() term {
	x.monotonic = func([]*extent) bool { return true }
	return x
}

// blaming has a failure told as a fault in the value of x's first argument.
func (x term) blaming(remedy string) term {
	arg := x.args[0]
	x.explain = func(args []*column.Vector, cause error) error {
		return fmt.Errorf("%s, %w; %s", describe(arg, args[0]), cause, remedy)
	}
	return x
}

// describe says what x is, given its value in one row.
func describe(x term, value *column.Vector) string {
	text := string(value.AppendText(nil, 0))
	if value.Type.IsText() {
		text = fmt.Sprintf("%.*q", shownRunes, text)
	}
	if x.value != nil {
		return "the value is " + text
	}
	return x.at.name() + " is " + text
}

// output is the result of a kernel.
type output struct {
	column.Vector
	failures []failure // in order of row; those rows are NULL
	err      error     // stops the batch

	own      column.Vector // the memory, while another vector's is borrowed
	borrowed bool
}

type failure struct {
	row   int
	cause error
}

func (o *output) reset(t column.Type) {
	if o.borrowed {
		o.Vector, o.borrowed = o.own, false
	}
	o.Reset(t)
	o.failures, o.err = o.failures[:0], nil
}

// borrow makes the result v's rows, in v's memory.
func (o *output) borrow(v *column.Vector) {
	o.own, o.borrowed = o.Vector, true
	o.Vector = *v
	o.Type = o.own.Type
}

func (o *output) inheritNulls(args []*column.Vector) {
	for _, arg := range args {
		if len(o.Nulls) == 0 {
			o.Nulls = append(o.Nulls, arg.Nulls...)
			continue
		}
		nulls := o.Nulls[:len(arg.Nulls)]
		for i, null := range arg.Nulls {
			nulls[i] = column.BoolWord(nulls[i])|column.BoolWord(null) != 0
		}
	}
}

func (o *output) zeroNulls() {
	words := o.Words[:len(o.Nulls)]
	for i, null := range o.Nulls {
		words[i] &= column.BoolWord(null) - 1
	}
}

// setNull and fail are for a result that has its full length already.
func (o *output) setNull(row int) {
	if len(o.Nulls) == 0 {
		o.Nulls = append(o.Nulls, make([]bool, o.Len())...)
	}
	o.Nulls[row] = true
}

func (o *output) fail(row int, cause error) {
	if !o.IsNull(row) {
		o.setNull(row)
		o.failures = append(o.failures, failure{row, cause})
	}
}

// appendFailure adds a row that has failed, unless cause is nil.
func (o *output) appendFailure(cause error) {
	if cause != nil {
		o.failures = append(o.failures, failure{o.Len(), cause})
		o.AppendNull()
	}
}

var errTooLarge = errors.New("the values of an expression pass the limit of 1 GiB for one batch")

// hasRoom reports whether another byte string can be appended. If not, it stops the batch.
func (o *output) hasRoom() bool {
	if len(o.Data) > column.MaxValueBytes {
		o.err = errTooLarge
	}
	return o.err == nil
}
