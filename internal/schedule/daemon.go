package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/loaders"
)

// Daemon runs jobs by their schedules.
type Daemon struct {
	// Paths are job files, or folders or patterns of them. Read reads one.
	Paths []string
	Read  func(path string) (*configs.File, error)
	// Memory is the budget that all jobs share, and Parallel the most that run at once.
	Memory   configs.Size
	Parallel int
	Log      *slog.Logger
	// Webhook, if it is not nil, is told of failures.
	Webhook *Webhook

	turns   *turns
	working sync.WaitGroup
	files   map[string]*configs.File // by path

	mu      sync.Mutex         // for metrics, which read what follows
	workers map[string]*worker // by name
	invalid int
}

// Run works until ctx ends, and reads the files again for each signal. It fails
// only if it has no valid job to start with.
func (d *Daemon) Run(ctx context.Context, reload <-chan os.Signal) error {
	d.turns = newTurns(d.Memory, d.Parallel)
	defer d.working.Wait()
	faults := d.load(ctx)
	if len(d.files) == 0 {
		return configs.Invalid(errors.Join(faults...))
	}
	for {
		for _, err := range faults {
			d.Log.Error("invalid job file", "error", err)
		}
		select {
		case <-ctx.Done():
			d.Log.Info("stopping")
			return nil
		case <-reload:
			d.Log.Info("reloading")
			faults = d.load(ctx)
		}
	}
}

// load gives each job a new worker, which starts when the old one has ended its run.
func (d *Daemon) load(ctx context.Context) (faults []error) {
	d.files, faults = d.readAll()
	d.mu.Lock()
	defer d.mu.Unlock()
	old := d.workers
	for _, w := range old {
		w.retire()
	}
	d.workers, d.invalid = map[string]*worker{}, len(faults)
	for _, path := range slices.Sorted(maps.Keys(d.files)) {
		file := d.files[path]
		serving, retire := context.WithCancel(ctx)
		w := &worker{daemon: d, file: file, log: d.Log.With("job", file.Name), totals: new(totals), retire: retire, ended: make(chan struct{})}
		before := old[file.Name]
		if d.workers[file.Name] = w; before != nil {
			w.totals = before.totals
		}
		w.log.Info("scheduled", "file", path, "next", file.Cron.Next(time.Now()))
		d.working.Go(func() {
			defer close(w.ended)
			if before != nil {
				<-before.ended
				w.firstSeen = before.firstSeen
			}
			w.work(ctx, serving)
		})
	}
	return faults
}

// readAll keeps the old job of a file that has become invalid. A file that a job includes is no job.
func (d *Daemon) readAll() (files map[string]*configs.File, faults []error) {
	paths, faults := expand(d.Paths)
	files = map[string]*configs.File{}
	invalid, included := map[string]error{}, map[string]bool{}
	for _, path := range paths {
		file, err := d.Read(path)
		if err == nil && file.Schedule == "" {
			err = fmt.Errorf("%s: the job has no schedule", path)
		} else if err == nil {
			err = CheckScopes(file)
		}
		if invalid[path] = err; err != nil {
			file = d.files[path]
		}
		if file != nil {
			files[path] = file
			for _, shared := range file.Include {
				included[shared] = true
			}
		}
	}
	// A name stays with the file that had it.
	owners := map[string]string{}
	for path, old := range d.files {
		if file := files[path]; file != nil && file.Name == old.Name {
			owners[file.Name] = path
		}
	}
	for _, path := range paths {
		if err := invalid[path]; err != nil && !included[path] {
			faults = append(faults, err)
		}
		if file := files[path]; file == nil {
			continue
		} else if owner, taken := owners[file.Name]; !taken {
			owners[file.Name] = path
		} else if owner != path {
			faults = append(faults, fmt.Errorf("%s: name: %q is also the name of %s", path, file.Name, owner))
			delete(files, path)
		}
	}
	return files, faults
}

// expand returns the absolute paths of some files, each once.
func expand(arguments []string) (paths []string, faults []error) {
	for _, argument := range arguments {
		path, err := filepath.Abs(argument)
		found := []string{path}
		if entries, notFolder := os.ReadDir(path); notFolder == nil {
			found = nil
			for _, entry := range entries {
				if name := entry.Name(); configs.IsFile(name) && !strings.HasPrefix(name, ".") {
					found = append(found, filepath.Join(path, name))
				}
			}
		} else if _, missing := os.Stat(path); missing != nil && strings.ContainsAny(argument, "*?[") {
			found, err = filepath.Glob(path)
		}
		if err != nil || len(found) == 0 {
			faults = append(faults, fmt.Errorf("%s: no job files there", argument))
		}
		paths = append(paths, found...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), faults
}

// memoryPerRun is the least share of the budget with which another run may start.
const memoryPerRun = 128 << 20

// turns limits the runs at one time, and gives them one budget.
type turns struct {
	slots chan struct{}
	size  configs.Size

	mu     sync.Mutex
	users  int
	budget loaders.Budget
}

func newTurns(size configs.Size, parallel int) *turns {
	return &turns{slots: make(chan struct{}, max(min(parallel, int(size/memoryPerRun)), 1)), size: size}
}

// take waits for a turn. A budget keeps its buffers, so it is dropped when the last
// run ends: an idle daemon holds little.
func (t *turns) take(ctx context.Context) (budget loaders.Budget, release func(), ok bool) {
	if ctx.Err() != nil {
		return budget, nil, false
	}
	select {
	case t.slots <- struct{}{}:
	case <-ctx.Done():
		return budget, nil, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.users++; t.users == 1 {
		t.budget = loaders.NewBudget(t.size)
	}
	return t.budget, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.users--; t.users == 0 {
			t.budget = loaders.Budget{}
		}
		<-t.slots
	}, true
}
