package dictionary

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
)

// The environment of a process that these tests start.
const (
	stateVariable = "DICTIONARY_TEST_STATE"
	seedVariable  = "DICTIONARY_TEST_SEED"
)

// announcingDisk says on standard output when it starts an operation, which gives
// the parent moments to kill at.
type announcingDisk struct{ disk }

func (a announcingDisk) create(name string) (file, error) {
	fmt.Println("create")
	return a.disk.create(name)
}

func (a announcingDisk) Remove(name string) error {
	fmt.Println("remove")
	return a.disk.Remove(name)
}

func (a announcingDisk) sync() error {
	fmt.Println("sync")
	return a.disk.sync()
}

// overlappingJobs runs jobs whose keys others have too, and reports the ids.
func overlappingJobs(t *testing.T, d *Dictionary, seed uint64, report func(map[string]int64)) {
	r := rand.New(rand.NewPCG(seed, 4))
	for range 8 {
		first := r.IntN(20_000)
		keys, given := append(numbered("k", first, first+100), numbered("seed", int(seed), int(seed)+3)...), map[string]int64{}
		for i, id := range must(assign(t, d, keys)) {
			given[keys[i]] = id
		}
		report(given)
	}
}

// runIfChild does the work of a started process, and reports whether this is one.
func runIfChild(t *testing.T) bool {
	state := os.Getenv(stateVariable)
	if state != "" {
		d := at(t, state, 1<<30, 2)
		d.newDisk = func(root *os.Root) disk { return announcingDisk{realDisk{root}} }
		overlappingJobs(t, d, must(strconv.ParseUint(os.Getenv(seedVariable), 10, 64)), func(given map[string]int64) {
			check(t, json.NewEncoder(os.Stdout).Encode(given))
		})
	}
	return state != ""
}

// witness remembers every id that any job was told.
type witness struct {
	t   *testing.T
	mu  sync.Mutex
	ids map[string]int64
}

func (w *witness) hear(given map[string]int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, id := range given {
		if earlier, heard := w.ids[key]; heard && earlier != id {
			w.t.Errorf("%s had the id %d, and now has %d", key, earlier, id)
		}
		w.ids[key] = id
	}
}

// watch starts a process, and kills it after so many lines unless that is zero.
func (w *witness) watch(state string, seed, killAfter int) {
	cmd := exec.CommandContext(w.t.Context(), must(os.Executable()), "-test.run=^"+w.t.Name()+"$")
	cmd.Env = append(os.Environ(), stateVariable+"="+state, fmt.Sprint(seedVariable, "=", seed))
	cmd.Stderr = os.Stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	for n := 1; lines.Scan(); n++ {
		var given map[string]int64
		if json.Unmarshal(lines.Bytes(), &given) == nil {
			w.hear(given)
		}
		if n == killAfter {
			_ = cmd.Process.Kill() // it may have finished
		}
	}
	if err := cmd.Wait(); err != nil && killAfter == 0 || cmd.ProcessState.ExitCode() == 2 {
		w.t.Errorf("process %d: %v", seed, err)
	}
}

// mustAgree checks that the dictionary is sound and dense, and has every id heard.
func (w *witness) mustAgree(d *Dictionary) {
	s := must(d.Open())
	defer s.Close()
	check(w.t, s.Check(w.t.Context()))
	pairs, stored, taken := entriesOf(w.t, s, 0, s.Head().Number), map[string]int64{}, map[uint64]bool{}
	for _, p := range pairs {
		if taken[p.id] || p.id >= uint64(len(pairs)) {
			w.t.Fatalf("the id %d is given twice, or follows a gap", p.id)
		}
		stored[p.key], taken[p.id] = int64(p.id), true
	}
	for key, id := range w.ids {
		if got, found := stored[key]; !found || got != id {
			w.t.Fatalf("%s was given the id %d, and has %d (%v)", key, id, got, found)
		}
	}
	if len(w.ids) == 0 {
		w.t.Fatal("no job finished")
	}
}

func TestKilledProcesses(t *testing.T) {
	if runIfChild(t) {
		return
	}
	state, w, rounds := t.TempDir(), &witness{t: t, ids: map[string]int64{}}, 24
	if testing.Short() {
		rounds = 12
	}
	for round := range rounds {
		var both sync.WaitGroup
		both.Go(func() { w.watch(state, 2*round, 1+round) })
		both.Go(func() { w.watch(state, 2*round+1, 1+round*7%16) })
		both.Wait()
	}
	d := at(t, state, 1<<30, 2)
	must(assign(t, d, nil))
	w.mustAgree(d)
	mustHaveNoLitter(t, d)
}

func TestProcessesJobsAndReadersAtOnce(t *testing.T) {
	if runIfChild(t) {
		return
	}
	state, w := t.TempDir(), &witness{t: t, ids: map[string]int64{}}
	d := at(t, state, 1<<30, 2)
	writing, done := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	for i := range 2 {
		writers.Go(func() { w.watch(state, i, 0) })
		writers.Go(func() { overlappingJobs(t, d, uint64(2+i), w.hear) })
	}
	go func() {
		writers.Wait()
		done()
	}()
	for seen := (Mark{}); writing.Err() == nil; {
		s, err := d.Open()
		if err == nil {
			err, seen = s.Contains(seen), s.Head().Mark
			s.Close()
		}
		if err != nil {
			t.Error(err)
			<-writing.Done()
		}
	}
	w.mustAgree(d)
}

func TestWaitingForAWriterCanBeCancelled(t *testing.T) {
	d := roomy(t)
	_, err := must(importing(t, d, []pair{{"a", 1}})).Commit(t.Context(), func(context.Context, *Snapshot) error {
		ctx, cancel := context.WithTimeout(t.Context(), 2*lockPoll)
		defer cancel()
		n := d.NewNumbering()
		defer n.Close()
		if _, err := n.Assign(ctx, nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second writer got %v", err)
		}
		return io.EOF
	})
	if !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}
