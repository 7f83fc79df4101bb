package dictionary

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// failingDisk fails one operation, or that and all later ones as if the process
// had died. It also knows what a power cut could leave.
type failingDisk struct {
	disk
	path       string
	operations int
	failAt     int
	fatal      bool

	// names is the folder as it is, and durable as it was at the last sync.
	names, durable map[string]*[]byte // the synced content of each file
}

func newFailingDisk(d *Dictionary, failAt int, fatal bool) *failingDisk {
	f := &failingDisk{path: d.path, failAt: failAt, fatal: fatal, names: map[string]*[]byte{}}
	entries, _ := os.ReadDir(d.path)
	for _, entry := range entries {
		f.names[entry.Name()] = new(must(os.ReadFile(filepath.Join(d.path, entry.Name()))))
	}
	f.durable = maps.Clone(f.names)
	d.newDisk = func(root *os.Root) disk {
		f.disk = realDisk{root}
		return f
	}
	return f
}

func (f *failingDisk) do(operation func() error) error {
	if f.operations++; f.operations == f.failAt || f.fatal && f.operations > f.failAt {
		return syscall.ENOSPC
	}
	return operation()
}

func (f *failingDisk) create(name string) (created file, err error) {
	err = f.do(func() error {
		inner, err := f.disk.create(name)
		f.names[name] = new([]byte)
		created = &failingFile{file: inner, disk: f, synced: f.names[name]}
		return err
	})
	return created, err
}

func (f *failingDisk) Rename(from, to string) error {
	return f.do(func() error {
		f.names[to] = f.names[from]
		delete(f.names, from)
		return f.disk.Rename(from, to)
	})
}

func (f *failingDisk) Remove(name string) error {
	return f.do(func() error {
		delete(f.names, name)
		return f.disk.Remove(name)
	})
}

func (f *failingDisk) sync() error {
	return f.do(func() error {
		f.durable = maps.Clone(f.names)
		return nil
	})
}

// afterPowerCut returns state folders with only synced content, and with all
// changes of names since the last sync undone, or all but one.
func (f *failingDisk) afterPowerCut(t *testing.T) (states []string) {
	outcomes, all := []map[string]*[]byte{f.durable}, maps.Clone(f.durable)
	maps.Copy(all, f.names)
	for name := range all {
		if f.names[name] != f.durable[name] {
			outcome := maps.Clone(f.durable)
			outcome[name] = f.names[name]
			outcomes = append(outcomes, outcome)
		}
	}
	for _, outcome := range outcomes {
		states = append(states, t.TempDir())
		folder := filepath.Join(states[len(states)-1], filepath.Base(f.path))
		check(t, os.Mkdir(folder, 0o700))
		for name, content := range outcome {
			if content != nil {
				check(t, os.WriteFile(filepath.Join(folder, name), *content, 0o600))
			}
		}
	}
	return states
}

type failingFile struct {
	file
	disk    *failingDisk
	written []byte
	synced  *[]byte
}

// Write takes half of the bytes even when it fails.
func (f *failingFile) Write(data []byte) (int, error) {
	half := must(f.file.Write(data[:len(data)/2]))
	if err := f.disk.do(func() error { return nil }); err != nil {
		return half, err
	}
	f.written = append(f.written, data...)
	return half + must(f.file.Write(data[half:])), nil
}

func (f *failingFile) Sync() error {
	return f.disk.do(func() error {
		*f.synced = f.written
		return nil
	})
}

func (f *failingFile) Close() error {
	return errors.Join(f.file.Close(), f.disk.do(func() error { return nil }))
}

func copyState(t testing.TB, from string) string {
	to := t.TempDir()
	check(t, os.CopyFS(to, os.DirFS(from)))
	return to
}

func TestFailureAtEveryOperation(t *testing.T) {
	t.Run("first step", func(t *testing.T) { failEverywhere(t, 0) })
	t.Run("step and merge", func(t *testing.T) { failEverywhere(t, growth-1) })
}

func failEverywhere(t *testing.T, earlierSteps int) {
	start, before := t.TempDir(), newModel()
	for step := range earlierSteps {
		assignBoth(t, at(t, start, 1<<30, 2), before, numbered("k", 20*step, 20*step+20))
	}
	keys, after := numbered("k", 0, 20*earlierSteps+20), before.clone()
	after.assign(keys)
	// either checks that a dictionary has the step whole, or not at all unless it must.
	either := func(d *Dictionary, committed bool) *model {
		m := before
		if committed || headOf(d) != before.head() {
			m = after
		}
		m.mustMatch(t, d)
		return m.clone()
	}
	for failAt, reached := 1, true; reached; failAt++ {
		for _, fatal := range []bool{false, true} {
			state := copyState(t, start)
			d := at(t, state, 1<<30, 2)
			disk := newFailingDisk(d, failAt, fatal)
			ids, err := assign(t, d, keys)
			if reached = disk.operations >= failAt; err == nil {
				after.mustGive(t, keys, ids)
			} else if !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("operation %d: the error hides its cause: %v", failAt, err)
			}
			if fatal {
				for _, cut := range disk.afterPowerCut(t) {
					either(at(t, cut, 1<<30, 1), err == nil)
				}
				// What a reader has seen must last too.
				disk.fatal, disk.failAt = false, 0
				seen := headOf(d)
				if lasting := headOf(at(t, disk.afterPowerCut(t)[0], 1<<30, 1)); lasting != seen {
					t.Fatalf("operation %d: a reader saw %v, and %v lasts", failAt, seen, lasting)
				}
			}
			d = at(t, state, 1<<30, 2)
			m := either(d, err == nil)
			assignBoth(t, d, m, slices.Concat(keys[10:], []string{"another"}))
			mustHaveNoLitter(t, d)
		}
	}
}

func mustHaveNoLitter(t *testing.T, d *Dictionary) {
	t.Helper()
	s := must(d.Open())
	defer s.Close()
	var got, want []string
	for _, segment := range s.segments {
		want = append(want, segment.name())
	}
	for _, entry := range must(os.ReadDir(d.path)) {
		got = append(got, entry.Name())
	}
	if want = append(want, lockName, manifestName); !slices.Equal(got, want) {
		t.Fatalf("the folder has %s, want %s", strings.Join(got, " "), strings.Join(want, " "))
	}
}
