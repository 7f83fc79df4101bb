package doris_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/loaders"
)

func TestASenderThatStandsStillCannotSendLate(t *testing.T) {
	for name, c := range map[string]struct {
		options doristest.Options
		model   model
		way     edit
		attempt int64 // that stands still; a cloud table first refuses two phases
		want    error
	}{
		"mysql": {doristest.Options{}, duplicate, byMySQL, 1, loaders.ErrInDoubt}, // it cannot tell why it got no reply
		"cloud": {doristest.Options{Cloud: true}, unique, func(*configs.Job) {}, 2, loaders.ErrLocked},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTrial(t, c.model, undivided, c.options)
			s.add(days[0])
			var attempts atomic.Int64
			var successor error
			s.SetHook(func(e doristest.Event) *doristest.Fault {
				if atBatch(doristest.BeforeBegin, "_1")(e) && attempts.Add(1) == c.attempt {
					_, successor = s.run(c.way, elsewhere)
					s.ForgetLabels("db")
				}
				return nil
			})
			if _, err := s.run(c.way); !errors.Is(err, c.want) || successor != nil {
				t.Errorf("the first got %v, and its successor %v", err, successor)
			}
			var rows int
			for _, load := range s.Loads() {
				if load.Table == "t" && load.State == doristest.Visible {
					rows += load.Rows
				}
			}
			if s.isExact(); rows != len(eventsOf(1)) {
				t.Errorf("%d rows were committed", rows)
			}
		})
	}
}

func TestASenderThatStandsStillCannotAbortItsSuccessorsLoad(t *testing.T) {
	s := newTrial(t, sums, undivided)
	s.add(days[0])
	inBatches := func(j *configs.Job) { j.Doris.BatchSize = 50 }
	var attempts, commits atomic.Int64
	sent, firstEnded, successor := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	goOn := sync.OnceFunc(func() { close(sent) })
	s.SetHook(func(e doristest.Event) *doristest.Fault {
		if atBatch(doristest.BeforeBegin, "_2")(e) && attempts.Add(1) == 1 {
			go func() {
				_, err := s.run(inBatches, elsewhere)
				goOn()
				successor <- err
			}()
			<-sent
		} else if atBatch(doristest.BeforeCommit, "_2")(e) && commits.Add(1) == 1 {
			goOn()
			<-firstEnded
		}
		return nil
	})
	_, err := s.run(inBatches) // finds the label busy
	if close(firstEnded); attempts.Load() == 0 {
		t.Fatalf("there was no second batch: %v", err)
	}
	if theirs := <-successor; !errors.Is(err, loaders.ErrLocked) || theirs != nil || attempts.Load() != 2 {
		t.Errorf("the first got %v, and its successor %v, in %d attempts in all", err, theirs, attempts.Load())
	}
	s.isExact()
}

func TestOnlyAnotherMachineWaitsOutALease(t *testing.T) {
	for wantsWait, machine := range map[bool]edit{false: byMySQL, true: elsewhere} {
		s := newTrial(t, sums, ranged)
		s.add(days[0])
		restore := s.cutOff(atBatch(doristest.BeforeBegin, "_1"))
		s.fails(loaders.ErrInDoubt, "may or may not", byMySQL)
		restore()
		var waited time.Duration
		s.loads(1, machine, func(j *configs.Job) {
			adjust := j.Doris.Adjust
			j.Doris.Adjust = func(c *connector.Config) {
				adjust(c)
				c.Sleep = func(_ context.Context, d time.Duration) error { waited += d; return nil }
			}
		})
		if s.isExact(); waited > time.Minute != wantsWait {
			t.Errorf("it waited %v", waited)
		}
	}
}

// hiding is a cluster whose user cannot look labels up, if they have only MySQL.
var hiding = doristest.Options{Version: "3.0.3", Privileges: []string{"SELECT", "LOAD", "CREATE"}}

func withoutHTTP(j *configs.Job) { j.Doris.HTTP = nil }

func TestUnpublishedRowsAreNoSignOfAnEmptiedTable(t *testing.T) {
	s := newTrial(t, sums, ranged, hiding)
	s.add(days[0])
	s.add(days[1])
	s.Inject(doristest.Fault{At: doristest.BeforeCommit, Match: "INTO `db`.`t` ", PublishDelay: 5 * time.Minute})
	s.stopHalfway(withoutHTTP)
	s.fails(nil, "They may still be on their way", byMySQL, withoutHTTP)
	s.Advance(5 * time.Minute)
	s.loads(2, byMySQL, withoutHTTP)
	s.isExact()
}

func TestOperatorIsBelievedWhereARepeatableTablesLabelIsHidden(t *testing.T) {
	s := newTrial(t, unions, ranged, hiding)
	s.add(days[0])
	// A first attempt stays running, so that every other finds its label busy.
	s.Inject(doristest.Fault{At: doristest.BeforeCommit, Match: "INTO `db`.`t` ", Delay: 3 * time.Minute})
	s.fails(loaders.ErrInDoubt, "--settle loaded", withoutHTTP)
	s.Advance(3 * time.Minute)
	if state, err := loaders.Settle(t.Context(), s.edited(withoutHTTP), table, "loaded"); state != "done" || err != nil {
		t.Errorf("got %q, %v", state, err)
	}
	s.loads(0, withoutHTTP)
	s.isExact()
}
