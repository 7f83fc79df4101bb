package parallel

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"
)

// windUp is how long work may take to end after a panic.
const windUp = 5 * time.Minute

// PanicError is a panic that [Contain] has kept from ending the process.
type PanicError struct {
	Value any
	Stack string
}

func (e *PanicError) Error() string { return fmt.Sprint("a fault in doris-etl itself: ", e.Value) }

type containerKey struct{}

// Contain runs work so that a panic in it, in its workers or under a [Guard] ends its
// context and becomes its error. If the panic leaves the work stuck, as behind a lock,
// it ends the process after all: that can be restarted, and a job that hangs cannot.
func Contain(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	faults := make(chan *PanicError, 1) // the first
	ctx = context.WithValue(ctx, containerKey{}, func(fault *PanicError) {
		select {
		case faults <- fault:
		default:
		}
		cancel(fault)
	})
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = Guard(ctx, func() error { return work(ctx) })
	}()
	var fault *PanicError
	select {
	case fault = <-faults:
	case <-ended:
		if len(faults) == 0 {
			return err
		}
		fault = <-faults
	}
	select {
	case <-ended:
		return fault
	case <-time.After(windUp):
		panic(fmt.Sprintf("%v\n%s", fault.Value, fault.Stack))
	}
}

// Guard runs the body of a goroutine. Outside [Contain] it lets a panic pass.
func Guard(ctx context.Context, body func() error) (err error) {
	if report, ok := ctx.Value(containerKey{}).(func(*PanicError)); ok {
		defer func() {
			if value := recover(); value != nil {
				fault := &PanicError{value, string(debug.Stack())}
				report(fault)
				err = fault
			}
		}()
	}
	return body()
}

type group struct {
	*errgroup.Group
	ctx context.Context
}

// newGroup returns an [errgroup.Group] whose goroutines are guarded.
func newGroup(ctx context.Context) (group, context.Context) {
	g, ctx := errgroup.WithContext(ctx)
	return group{g, ctx}, ctx
}

func (g group) Go(body func() error) { g.Group.Go(func() error { return Guard(g.ctx, body) }) }
