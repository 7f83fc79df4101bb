package connector_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
)

func wantState(t *testing.T, want connector.LabelState) func(connector.LabelState, error) {
	return func(got connector.LabelState, err error) {
		t.Helper()
		if got != want || err != nil {
			t.Errorf("the label is %v, want %v: %v", got, want, err)
		}
	}
}

// prepare sends a row in the first of two phases.
func (s site) prepare(t *testing.T, label string) connector.Transaction {
	t.Helper()
	loader := s.loader(t, "t", "n")
	b := oneRow(loader)
	b.Label, b.TwoPhase = label, true
	a := loader.Send(t.Context(), b)
	if a.Verdict != connector.Prepared || a.Rows != 1 || a.Transaction == 0 {
		t.Fatalf("got %+v", a)
	}
	return connector.Transaction{Database: s.Database, Label: label, ID: a.Transaction}
}

func TestTwoPhases(t *testing.T) {
	onEachRelease(t, func(t *testing.T, start func(*testing.T, ...string) site) {
		s, ctx := start(t, numbers), t.Context()
		client := s.client(t)
		kept, dropped := s.prepare(t, "kept"), s.prepare(t, "dropped")
		wantState(t, connector.LabelPrepared)(client.LabelState(ctx, s.Database, "kept"))
		wantError(t, client.WaitVisible(ctx, s.Database, "kept"), "is prepared, not committed")
		s.Want(t, "SELECT count(*) FROM t", []any{"0"})

		dropped.ID = 0
		for range 2 {
			wantState(t, connector.LabelCommitted)(client.Commit(ctx, kept))
			wantState(t, connector.LabelAborted)(client.Abort(ctx, dropped))
		}
		wantState(t, connector.LabelCommitted)(client.Abort(ctx, kept))
		wantState(t, connector.LabelAborted)(client.Commit(ctx, dropped))
		wantState(t, connector.LabelUnknown)(client.Commit(ctx, connector.Transaction{Database: s.Database, Label: "unused"}))
		check(t, client.WaitVisible(ctx, s.Database, "kept"))
		s.Want(t, "SELECT count(*) FROM t", []any{"1"})
	})
}

func TestCommitThroughFaults(t *testing.T) {
	for _, cloud := range []bool{false, true} {
		s := double(t, doristest.Options{Cloud: cloud}, numbers)
		client := s.client(t)
		for _, point := range []doristest.Point{doristest.BeforeRedirect, doristest.BeforeDecision, doristest.AfterDecision} {
			open := s.prepare(t, point.String()[:8])
			s.Double.Inject(doristest.Fault{At: point}, doristest.Fault{At: doristest.BeforeLookup})
			wantState(t, connector.LabelCommitted)(client.Commit(t.Context(), open))
		}
		s.Want(t, "SELECT count(*) FROM t", []any{"3"})
		if got := must(client.IsCloud(t.Context()))(t); got != cloud {
			t.Errorf("cloud mode is %t, want %t", got, cloud)
		}

		open := s.prepare(t, "stranded")
		s.Double.Backend(0).Stop()
		_, err := client.Commit(t.Context(), open)
		wantError(t, err, "cannot commit the transaction under label stranded")
	}
}

func TestWaitVisible(t *testing.T) {
	s := double(t, doristest.Options{InProcess: true}, numbers)
	s.Config.RetryWait = 0
	s.Config.Sleep = func(_ context.Context, d time.Duration) error {
		s.Double.Advance(d)
		return nil
	}
	s.Double.Inject(doristest.Fault{At: doristest.BeforeCommit, PublishDelay: 15 * time.Minute})
	check(t, s.loadOne(t))
	client := s.client(t)
	wantError(t, client.WaitVisible(t.Context(), s.Database, "l0"), "still not visible after 10m")
	check(t, client.WaitVisible(t.Context(), s.Database, "l0"))
	s.Want(t, "SELECT count(*) FROM t", []any{"1"})
}

func TestInterruptAbortsWhatIsOpen(t *testing.T) {
	s := double(t, doristest.Options{}, numbers)
	ctx, interrupt := context.WithCancel(t.Context())
	s.Double.SetHook(func(e doristest.Event) *doristest.Fault {
		if e.At != doristest.BeforeCommit {
			return nil
		}
		interrupt()
		return &doristest.Fault{Delay: time.Minute} // it would commit then
	})
	loader := s.loader(t, "t", "n")
	if _, err := loader.Load(ctx, oneRow(loader)); !errors.Is(err, context.Canceled) || errors.Is(err, connector.ErrInDoubt) {
		t.Errorf("got %v", err)
	}
	s.Double.SetHook(nil)
	wantState(t, connector.LabelAborted)(s.client(t).Abort(ctx, s.prepare(t, "prepared")))
	s.Double.Advance(time.Hour)
	s.Want(t, "SELECT count(*) FROM t", []any{"0"})
}

// ending is rows that end with an error of one's choice.
type ending struct {
	rows []byte
	err  error
}

func (e ending) ReadAt(p []byte, offset int64) (n int, err error) {
	if n = copy(p, e.rows[offset:]); n < len(p) {
		err = e.err
	}
	return n, err
}

func TestRowsOfUnknownSize(t *testing.T) {
	onEachRelease(t, func(t *testing.T, start func(*testing.T, ...string) site) {
		s := start(t, numbers)
		for _, s.Config.Compression = range []string{"none", "gzip"} {
			loader := s.loader(t, "t", "n")
			rows := slices.Repeat(loader.AppendValue(nil, 0, []byte("1234567")), 5000)
			b := connector.Batch{Label: s.Config.Compression, Rows: connector.Unknown, Size: connector.Unknown, Data: ending{rows, io.ErrNoProgress}}
			if a := loader.Send(t.Context(), b); a.Verdict != connector.Refused || !errors.Is(a.Err, io.ErrNoProgress) {
				t.Errorf("when the producer fails: %+v", a)
			}
			b.Label, b.Data = b.Label+"_whole", ending{rows, io.EOF}
			if a := loader.Send(t.Context(), b); a.Verdict != connector.Committed || a.Rows != 5000 {
				t.Errorf("got %+v", a)
			}
		}
		s.Want(t, "SELECT count(*) FROM t", []any{"10000"})
	})
}
