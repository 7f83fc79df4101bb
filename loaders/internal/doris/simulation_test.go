package doris_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/loaders"
	"github.com/doris-etl/doris-etl/loaders/internal/doris"
)

var (
	histories = flag.Int("histories", 100, "how many histories the simulation runs")
	firstSeed = flag.Int("seed", 0, "the seed of the first history")
)

// TestSimulation runs the real loader through seeded histories of faults, kills and
// takeovers. Each must end with exactly the source's rows, or say that it is in doubt.
func TestSimulation(t *testing.T) {
	n := *histories
	if testing.Short() {
		n /= 4
	}
	doris.SendEarly(t)
	var mu sync.Mutex
	tally := map[string]int{}
	err := parallel.Each(t.Context(), n, runtime.GOMAXPROCS(0), func(i int) error {
		h, err := simulate(t, *firstSeed+i)
		mu.Lock()
		defer mu.Unlock()
		for what, count := range h.tally {
			tally[what] += count
		}
		if err != nil {
			return fmt.Errorf("-seed %d -histories 1: %w\n%s", *firstSeed+i, err, strings.Join(h.diary, "\n"))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, what := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%7d %s", tally[what], what)
	}
	if doubts := tally[historiesInDoubt]; n >= 25 && doubts > n/4 {
		t.Errorf("%d of %d histories were in doubt, which is giving up too soon", doubts, n)
	}
}

func TestSimulationCatchesBrokenLabels(t *testing.T) {
	doris.BreakLabelRule(t)
	for seed := range 200 {
		if _, err := simulate(t, seed); errors.Is(err, errWrongRows) {
			t.Logf("history %d: %v", seed, err)
			return
		}
	}
	t.Error("labels that change between attempts made no table wrong")
}

const historiesInDoubt = "histories in doubt"

var errWrongRows = errors.New("the table is wrong")

// history is one table's life.
type history struct {
	*site
	*rand.Rand
	model     model
	layout    layout
	addresses string // "both", "mysql" or "http"
	hidden    bool   // the user cannot look labels up
	machines  [2]string

	mu      sync.Mutex
	running []*process // all but the last stand still
	doubted bool
	diary   []string
	tally   map[string]int
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func simulate(t *testing.T, seed int) (h *history, err error) {
	h = &history{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), tally: map[string]int{"histories": 1}}
	h.model, h.layout = pick(h.Rand, sums, sums, unions, unique, duplicate), pick(h.Rand, layouts...)
	h.addresses = pick(h.Rand, "both", "both", "both", "mysql", "http")
	options := doristest.Options{InProcess: true, Version: pick(h.Rand, "2.1.5", "3.0.3", "4.0.0")}
	options.Cloud = options.Version != "2.1.5" && h.IntN(6) == 0
	if h.hidden = h.addresses == "mysql" && options.Version != "4.0.0" && h.IntN(2) == 0; h.hidden {
		options.Privileges = []string{"SELECT", "LOAD", "ALTER", "CREATE", "DROP"}
	}
	dir, err := os.MkdirTemp("", "history-")
	if err != nil {
		return h, err
	}
	defer os.RemoveAll(dir)
	if h.site, err = newSite(dir, options, h.model, h.layout); err != nil {
		return h, err
	}
	defer func() {
		h.Close()
		for _, load := range h.Loads() {
			if load.Table != ledger.TableName {
				h.note("%+v", load)
			}
		}
	}()
	h.machines = [2]string{filepath.Join(dir, "a"), filepath.Join(dir, "b")}
	h.note("%s, %s, by %s, Doris %s, cloud %t, hidden %t", h.model.name, h.layout.name, h.addresses, options.Version, options.Cloud, h.hidden)
	h.SetHook(h.strike)
	for range 1 + h.IntN(3) {
		if err = h.change(t.Context()); err != nil {
			return h, err
		}
	}
	return h, h.checkEnd()
}

func (h *history) note(format string, args ...any) {
	h.diary = append(h.diary, strings.Repeat("    ", len(h.running))+fmt.Sprintf(format, args...))
}

func (h *history) isShared() bool { return h.addresses != "http" }

// change changes the source, and runs one command until it succeeds.
func (h *history) change(ctx context.Context) error {
	before, day := h.want(), pick(h.Rand, days...)
	paths, target := h.input, configs.Target{Table: table, Columns: h.model.columns}
	switch choice := h.IntN(5); {
	case choice == 0 && h.isShared():
		target.Overwrite = "all"
	case choice == 1 && h.isShared() && h.layout.clause != "":
		paths, target.Overwrite = h.folder(day), day
	}
	if target.Overwrite != "" {
		h.remove(day)
		h.tally["overwrites"]++
	} else {
		h.tally["appends"]++
	}
	for range 1 + h.IntN(3) {
		h.add(day)
	}
	for attempt, troubled := 0, 1+h.IntN(3); ; attempt++ {
		err := h.run(ctx, paths, target, pick(h.Rand, h.machines[:]...), attempt < troubled)
		got, queryErr := h.got()
		switch {
		case queryErr != nil:
			return queryErr
		case target.Overwrite != "" && got != before && got != h.want():
			return fmt.Errorf("%w: it has neither its old rows nor its new ones:\n%s", errWrongRows, got)
		case err == nil:
			h.Advance(longestDelay) // for rows that are slow to show, and requests still under way
			return h.check()
		case errors.Is(err, loaders.ErrRefused) || errors.Is(err, configs.ErrInvalid) || attempt > troubled+4:
			return fmt.Errorf("the load cannot go on: %w", err)
		}
		h.wait()
		if strings.Contains(err.Error(), "--settle loaded") {
			if err := h.settle(ctx); err != nil {
				return err
			}
		}
		if target.Overwrite == "" && h.IntN(3) == 0 {
			h.add(pick(h.Rand, days...))
		}
	}
}

// wait lets time pass between runs, and things be lost.
func (h *history) wait() {
	switch h.IntN(8) {
	case 0:
		h.note("four days pass")
		h.Advance(96 * time.Hour)
		h.tally["times that labels were forgotten"]++
	case 1:
		h.note("two hours pass")
		h.Advance(2 * time.Hour)
	case 2:
		h.forget()
	case 3, 4:
		h.Advance(longestDelay)
	}
	if h.isShared() && h.IntN(5) == 0 {
		h.note("the state folders are lost")
		h.tally["state folders lost"]++
		os.RemoveAll(h.machines[0])
		os.RemoveAll(h.machines[1])
	}
}

// forget has other people's loads push some or all labels out.
func (h *history) forget() {
	h.Advance(longestDelay)
	n := pick(h.Rand, h.IntN(len(h.Loads())+1), len(h.Loads()))
	h.note("up to %d labels are forgotten", n)
	h.tally["times that labels were forgotten"]++
	h.ForgetOldestLabels("db", n)
}

// settle plays an operator who knows the truth.
func (h *history) settle(ctx context.Context) error {
	h.doubt()
	h.Advance(2 * time.Hour)
	job := h.job(h.machines[0])
	runs, err := h.runs(ctx)
	if err != nil || runs[len(runs)-1].Pending == nil {
		return err
	}
	last, word := runs[len(runs)-1], "absent"
	label := fmt.Sprintf("%s_g%d_%d", last.Label, last.Generation, last.Pending.Batches)
	if slices.ContainsFunc(h.Loads(), func(l doristest.Load) bool {
		return (l.Label == label || strings.HasPrefix(l.Label, label+"_")) && l.State == doristest.Visible
	}) {
		word = "loaded"
	}
	state, err := loaders.Settle(ctx, job, table, word)
	h.note("the operator says %s: %s, %v", word, state, err)
	return err
}

func (h *history) doubt() {
	if !h.doubted {
		h.doubted = true
		h.tally[historiesInDoubt]++
	}
}

func (h *history) runs(ctx context.Context) ([]*ledger.Run, error) {
	if !h.isShared() {
		all, err := ledger.ReadAll(h.machines[0])
		if err != nil {
			return nil, err
		}
		return all[0].Runs, nil
	}
	client, err := h.job("").Doris.Connect()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	found, err := ledger.Fetch(ctx, client, tableName)
	if err != nil {
		return nil, err
	}
	return found.Runs, nil
}

// job returns a job without input and targets, on a machine.
func (h *history) job(stateDir string) *configs.Job {
	job := h.site.job()
	switch job.StateDir = stateDir; h.addresses {
	case "http":
		job.Doris.MySQL, job.StateDir = nil, h.machines[0]
	case "mysql":
		job.Doris.HTTP = nil
	}
	return job
}

// checkEnd looks for what totals can hide.
func (h *history) checkEnd() error {
	committed := map[string]bool{}
	for _, load := range h.Loads() {
		// In a UNIQUE KEY table a second commit of an append would not show.
		if load.State == doristest.Visible && load.Table == "t" && h.model == unique && h.tally["overwrites"] == 0 {
			if committed[load.Label] {
				return fmt.Errorf("%w: label %s was committed twice", errWrongRows, load.Label)
			}
			committed[load.Label] = true
		}
	}
	if violations := h.Violations(); len(violations) > 0 {
		return fmt.Errorf("a real cluster would have mishandled: %q", violations)
	}
	return nil
}
