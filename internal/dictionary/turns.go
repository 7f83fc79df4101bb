package dictionary

import "context"

// turns lets tasks that run side by side do one thing in their order.
type turns []chan struct{}

func newTurns(tasks int) turns {
	t := make(turns, tasks+1)
	for i := range t {
		t[i] = make(chan struct{})
	}
	close(t[0])
	return t
}

// take calls do once it has succeeded for all earlier tasks.
func (t turns) take(ctx context.Context, task int, do func() error) error {
	select {
	case <-t[task]:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := do(); err != nil {
		return err
	}
	close(t[task+1])
	return nil
}
