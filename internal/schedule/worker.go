package schedule

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders"
)

const (
	// poll is how often a worker looks for a marker, and at the clock, which may be set.
	poll       = time.Minute
	maxBackOff = time.Hour
	// giveUpAfter is how long a period may fail before it is left to the operator.
	giveUpAfter = 7 * 24 * time.Hour
	// alertAfter is the number of failures that are worth a call of the webhook, if
	// the next try may well succeed. alertGap is the least time between calls for one job.
	alertAfter = 3
	alertGap   = 10 * time.Minute
)

// worker runs one job's periods, one at a time and the oldest first.
type worker struct {
	daemon *Daemon
	file   *configs.File
	log    *slog.Logger
	totals *totals
	// retire has it end once its run has, and ended is closed then.
	retire func()
	ended  chan struct{}

	// firstSeen is the scheduled time that was due when this daemon first saw the job, for as
	// long as the job's state cannot be told.
	firstSeen  time.Time
	fired      time.Time // the scheduled time that was last acted on
	first, due configs.Period
	alerted    time.Time

	mu   sync.Mutex // for metrics, which read what follows
	open []*entry   // in order
}

// entry is a period that is not done, or is still watched for late files, as the latest always is.
type entry struct {
	period   configs.Period
	state    State
	since    time.Time
	next     time.Time // of its next attempt; zero is the next scheduled time
	failures int
	failing  time.Time // since when, by this worker's own attempts
	alerted  bool
	givenUp  bool // it is no longer tried, but counts until another process has done it
	closed   bool
}

// work ends with ctx at once, and with serving between two runs.
func (w *worker) work(ctx, serving context.Context) {
	for serving.Err() == nil {
		if fired := w.file.Cron.Last(time.Now()); fired.After(w.fired) {
			if err := w.fire(ctx, fired); err != nil && ctx.Err() == nil && !errors.Is(err, loaders.ErrLocked) {
				w.log.Error("cannot read the job's state", "error", err)
				w.alert(ctx, &entry{state: Failed}, err.Error())
			}
		}
		wait := poll
		for _, e := range w.open {
			switch {
			case e.next.IsZero() || e.next.After(time.Now()):
			case e.givenUp:
				e.next, e.closed = time.Time{}, w.isDone(e.period)
			default:
				w.try(ctx, serving, e)
			}
		}
		w.mu.Lock()
		w.open = slices.DeleteFunc(w.open, func(e *entry) bool { return e.closed })
		w.mu.Unlock()
		for _, e := range w.open {
			if !e.next.IsZero() {
				wait = min(wait, time.Until(e.next))
			}
		}
		if !w.fired.IsZero() {
			wait = min(wait, time.Until(w.file.Cron.Next(w.fired)))
		}
		sleep(serving, wait)
	}
}

// isDone takes no lock, and a record that it cannot read for not done.
func (w *worker) isDone(period configs.Period) bool {
	stateDir, err := w.file.State()
	if err != nil {
		return false
	}
	r, _ := storeOf(stateDir, w.file.Name).record(period.String())
	return r.State == Done
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// fire acts on a scheduled time: all periods that had ended by then are owed, and all open ones get a try.
func (w *worker) fire(ctx context.Context, fired time.Time) error {
	due := w.file.Calendar.LastWhole(fired)
	var owed []*entry
	if w.fired.IsZero() {
		isFirstTry := w.firstSeen.IsZero()
		w.firstSeen = cmp.Or(w.firstSeen, fired)
		var err error
		if owed, err = w.recall(ctx, due); err != nil {
			if isFirstTry && errors.Is(err, loaders.ErrLocked) {
				w.log.Info("waiting", "reason", err)
			}
			return err
		}
		w.firstSeen = time.Time{}
	} else if w.due.Before(due) {
		for period := range w.due.Add(1).Through(due) {
			if !period.Before(w.first) {
				owed = append(owed, &entry{period: period, since: fired})
			}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fired, w.due, w.open = fired, due, append(w.open, owed...)
	for _, e := range w.open {
		e.next = fired
	}
	return nil
}

// recall finds the periods that are open when the worker starts.
func (w *worker) recall(ctx context.Context, due configs.Period) (open []*entry, err error) {
	stateDir, err := w.file.State()
	if err != nil {
		return nil, err
	}
	seen, err := storeOf(stateDir, w.file.Name).firstSeen(ctx, due.Unit, w.firstSeen)
	if err != nil {
		return nil, err
	}
	job, err := Lock(ctx, w.file)
	if err != nil {
		return nil, err
	}
	defer job.Unlock()
	if w.first = due; due.Unit != configs.NoUnit {
		if w.first, _, err = due.Parse(cmp.Or(job.Start, job.header.First, due.LastWhole(seen).String())); err != nil {
			return nil, err
		}
	}
	if err := job.setHeader(ctx, job.Schedule, w.first.String()); err != nil {
		return nil, err
	}
	_ = os.Remove(job.store.path(seenName)) // the header now tells
	// What was run by hand just before the first period is watched too.
	from := slices.MinFunc([]configs.Period{w.first, due.Add(-job.LookBack)}, configs.Period.Compare)
	for period := range from.Through(due) {
		r, err := job.store.record(period.String())
		if err != nil {
			return nil, err
		}
		if r.State == Done {
			w.totals.succeeded(r.Since)
		}
		if r.State == Done && (!r.Final || period == due) || r.State != Done && !period.Before(w.first) {
			open = append(open, &entry{period: period, state: r.State, since: cmp.Or(r.Since, time.Now())})
		}
	}
	return open, nil
}

func (w *worker) try(ctx, serving context.Context, e *entry) {
	budget, release, ok := w.daemon.turns.take(serving)
	if !ok {
		return
	}
	a := &attempt{period: e.period, byDaemon: true, options: []loaders.Option{loaders.WithBudget(budget)}}
	err := w.attempt(ctx, a)
	release()
	if _, isBusy := errors.AsType[busyError](err); isBusy {
		w.log.Debug("another process is running the job")
		e.next = time.Now().Add(poll)
	} else if ctx.Err() == nil {
		w.report(e, a, err)
		w.plan(ctx, e, a.record, err)
	}
}

// attempt leaves the period's record in a, whatever goes wrong.
func (w *worker) attempt(ctx context.Context, a *attempt) (err error) {
	if a.Job, err = Lock(ctx, w.file); err == nil {
		defer a.Unlock()
		a.record, err = a.store.record(a.period.String())
	}
	if err == nil {
		if r := a.record; r.State == Done && (!r.Checked.Before(w.fired) || r.Final && a.period != w.due) {
			return nil // perhaps by another process, or before a restart
		}
		a.lookingBack = a.record.State == Done && a.period.Unit != configs.NoUnit
		err = a.run(ctx)
	}
	if err != nil && a.record.Error == "" && !isMissing(err) {
		a.record.State, a.record.Error = Failed, err.Error() // the state folder is at fault
	}
	return err
}

func (w *worker) report(e *entry, a *attempt, err error) {
	log, state := w.log, a.record.State
	if e.period.Unit != configs.NoUnit {
		log = log.With("period", e.period.String())
	}
	if fault, ok := errors.AsType[*parallel.PanicError](err); ok {
		log = log.With("stack", fault.Stack)
	}
	if e.failures > 0 && state != Waiting {
		w.totals.retries.Add(1)
	}
	var rows, bytes int64
	var seconds float64
	if s := a.outcome.Summary; s != nil {
		for _, t := range s.Targets {
			if t.Error == "" {
				rows, bytes = rows+t.Rows, bytes+t.Bytes
			}
		}
		seconds = s.Seconds
		w.totals.read.Add(s.RowsRead)
		w.totals.rows.Add(rows)
		w.totals.bytes.Add(bytes)
	}
	switch {
	case state == Done && e.state == Done && rows == 0:
		log.Debug("nothing new")
	case state == Done:
		log.Info("done", "rows", rows, "bytes", bytes, "seconds", seconds)
	case state == Waiting && e.state != Waiting:
		log.Info("waiting", "reason", err)
	case state != Waiting:
		w.totals.failures.Add(1)
		log.Error(string(state), "error", err, "failures", e.failures+1)
	}
	if state == Done {
		w.totals.succeeded(a.record.Since)
	}
}

// plan decides when a period is tried again.
func (w *worker) plan(ctx context.Context, e *entry, r record, err error) {
	now := time.Now()
	w.mu.Lock()
	e.state, e.since, e.next = r.State, cmp.Or(r.Since, e.since), time.Time{}
	w.mu.Unlock()
	switch r.State {
	case Done:
		e.failures, e.alerted, e.closed = 0, false, r.Final && e.period != w.due
	case Waiting:
		e.next = now.Add(poll)
	default:
		hopeless := errors.Is(err, configs.ErrInvalid) || errors.Is(err, loaders.ErrRefused)
		if e.failures++; e.failures == 1 {
			e.failing = now
		}
		if !hopeless && e.failures <= w.file.Retries {
			e.next = now.Add(min(poll<<min(e.failures-1, 10), maxBackOff))
		}
		if e.next.IsZero() || e.failures >= alertAfter || r.State == InDoubt || isMissing(err) {
			w.alert(ctx, e, r.Error)
		}
		if e.givenUp = now.Sub(e.failing) > giveUpAfter && e.period.Before(w.due); e.givenUp {
			w.log.Error("given up until the next start or reload", "period", e.period.String())
		}
	}
}

// alert calls the webhook, once for a period that keeps failing.
func (w *worker) alert(ctx context.Context, e *entry, cause string) {
	if w.daemon.Webhook == nil || e.alerted || time.Since(w.alerted) < alertGap {
		return
	}
	err := w.daemon.Webhook.call(ctx, w.file.Name, e.period.String(), e.state, cause)
	if w.alerted, e.alerted = time.Now(), err == nil; err != nil {
		w.log.Error("cannot call the webhook", "error", err)
	}
}
