package expr

import (
	"errors"
	"fmt"
	"math"

	"github.com/doris-etl/doris-etl/internal/column"
)

var (
	bigintType = column.Type{Kind: column.Int64}
	idType     = column.Type{Kind: column.Uint64}
	stringType = column.Type{Kind: column.String}
	bitmapType = column.Type{Kind: column.Bitmap}
	hllType    = column.Type{Kind: column.HLL}
)

// node is a typed expression: a column of the batch, or a kernel on other nodes.
// It never changes once it is bound, so goroutines share it.
type node struct {
	typ    column.Type
	syntax *syntax // for messages

	input int // if there is no kernel

	args      []*node
	newKernel func() kernel
	counts    bool // the kernel counts rows, so it must see each of them
}

// kernel computes a vector from flat ones. The result is valid until the next call.
type kernel func(args []*column.Vector) (*column.Vector, error)

// RowError is a fault in one row of a batch.
type RowError struct {
	Row int
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// at returns n as written at s.
func (n *node) at(s *syntax) *node {
	placed := *n
	placed.syntax = s
	return &placed
}

func (n *node) name() string { return quoted(n.syntax) }

// show returns a value for a message.
func show(v *column.Vector, row int) string {
	if v.Type.IsText() {
		return fmt.Sprintf("%.60q", v.Bytes(row))
	}
	return string(v.AppendText(nil, row))
}

// apply returns a node whose kernel fills an empty vector.
func apply(t column.Type, fill func(out *column.Vector, args []*column.Vector) error, args ...*node) *node {
	return applyWith(t, func() func(*column.Vector, []*column.Vector) error { return fill }, args...)
}

// applyWith is apply for a kernel that needs memory of its own.
func applyWith(t column.Type, newFill func() func(out *column.Vector, args []*column.Vector) error, args ...*node) *node {
	return &node{typ: t, args: args, newKernel: func() kernel {
		out, fill := new(column.Vector), newFill()
		return func(args []*column.Vector) (*column.Vector, error) {
			out.Reset(t)
			return out, fill(out, args)
		}
	}}
}

// rowKernel appends the result for one row, in which no argument is NULL.
type rowKernel func(out *column.Vector, args []*column.Vector, row int) error

// eachRow returns a node that is NULL where any argument is.
func eachRow(t column.Type, f rowKernel, args ...*node) *node {
	return eachRowWith(t, func() rowKernel { return f }, args...)
}

func eachRowWith(t column.Type, newKernel func() rowKernel, args ...*node) *node {
	return applyWith(t, func() func(*column.Vector, []*column.Vector) error {
		f := newKernel()
		return func(out *column.Vector, args []*column.Vector) error {
		rows:
			for row := range args[0].Len() {
				for _, arg := range args {
					if arg.IsNull(row) {
						out.AppendNull()
						continue rows
					}
				}
				err := f(out, args, row)
				if err == nil && len(out.Data) > math.MaxInt32 {
					err = errors.New("the values of an expression pass the limit of 2 GiB for one batch")
				}
				if err != nil {
					return &RowError{row, err}
				}
			}
			return nil
		}
	}, args...)
}

// nulls gives another type to arg, which is always NULL.
func nulls(t column.Type, arg *node) *node { return eachRow(t, nil, arg).at(arg.syntax) }
