package dictionary

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockName        = "lock"
	newManifestName = "manifest.new"
	lockPoll        = 10 * time.Millisecond
)

// Change is a dictionary's head before and after some keys were offered to it.
// They are the same if none was new.
type Change struct{ Before, After Step }

// Publish is shown a new step before that becomes part of the dictionary. If it
// fails the step is dropped, so a copy kept elsewhere can have the last word. The
// step is the head of next, which Publish neither closes nor keeps. Other writers
// wait meanwhile. A nil Publish accepts every step.
type Publish func(ctx context.Context, next *Snapshot) error

// transaction is the work of the one writer that holds a dictionary's lock.
type transaction struct {
	root *os.Root
	disk disk
	// state is what the manifest says, unless doubtful: then replacing it has failed,
	// and either one may be what a power cut leaves.
	state    *Snapshot
	doubtful bool
}

// extend adds the entries that fill writes as one step. It waits for other
// writers, and returns when the step is durable.
func (d *Dictionary) extend(ctx context.Context, publish Publish, fill func(base *Snapshot, w *stepWriter) error) (Change, error) {
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return Change{}, err
	}
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return Change{}, err
	}
	defer root.Close()
	lock := flock.New(filepath.Join(d.path, lockName), flock.SetPermissions(0o600), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return Change{}, fmt.Errorf("waiting for its other writer: %w", err)
	}
	t := &transaction{root: root, disk: d.newDisk(root)}
	if t.state, err = d.open(root, t.disk); err != nil {
		return Change{}, err
	}
	defer t.end()
	t.sweep()
	before := t.state.Head()
	if err := t.addStep(ctx, publish, fill); err != nil {
		return Change{}, err
	}
	if after := t.state.Head(); after != before {
		if err := t.compact(ctx); err != nil {
			return Change{}, fmt.Errorf("step %d is stored, but merging older files failed: %w", after.Number, err)
		}
	}
	return Change{before, t.state.Head()}, nil
}

func (t *transaction) addStep(ctx context.Context, publish Publish, fill func(*Snapshot, *stepWriter) error) error {
	if err := t.establish(); err != nil {
		return err
	}
	before := t.state.Head()
	w := &stepWriter{turns: newTurns(partitions)}
	w.segment = segmentWriter{disk: t.disk, name: segmentName(before.Number+1, before.Number+1)}
	defer w.segment.close()
	if err := fill(t.state, w); err != nil || w.tally.keys == 0 {
		return err
	}
	listing, err := w.segment.finish(before, []Step{before.then(w.tally)})
	if err != nil {
		return err
	}
	return t.replace(ctx, len(t.state.segments), listing, publish)
}

// establish gives a new dictionary a durable folder and its first manifest.
func (t *transaction) establish() error {
	if _, err := t.root.Stat(manifestName); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	path, err := filepath.Abs(t.root.Name())
	for ; err == nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		if err = syncFolder(os.Open(filepath.Dir(path))); errors.Is(err, fs.ErrPermission) {
			err = nil // so it is not one that was made for the dictionary
		}
	}
	if err != nil {
		return err
	}
	return t.writeManifest(nil)
}

// replace commits a new segment in place of all but the first few.
func (t *transaction) replace(ctx context.Context, kept int, l listing, publish Publish) error {
	added, err := openSegment(t.root, l)
	if err != nil {
		return err
	}
	next := &Snapshot{t.state.dictionary, append(slices.Clone(t.state.segments[:kept]), added)}
	if publish != nil {
		err = publish(ctx, next)
	}
	if err == nil {
		err = t.writeManifest(next.segments)
	}
	if err != nil {
		return errors.Join(err, added.file.Close())
	}
	closeSegments(t.state.segments[kept:])
	t.state = next
	return nil
}

func (t *transaction) writeManifest(segments []*segment) error {
	file, err := t.disk.create(newManifestName)
	if err != nil {
		return err
	}
	if _, err = file.Write(encodeManifest(segments)); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	// The segments' names must be durable before that of a manifest that lists them.
	if err := t.disk.sync(); err != nil {
		return err
	}
	if err = t.disk.Rename(newManifestName, manifestName); err == nil {
		err = t.disk.sync()
	}
	t.doubtful = err != nil
	return err
}

// sweep removes the files of failed and killed writers, and segments that were
// merged. Any that it cannot remove are left to the next writer.
func (t *transaction) sweep() {
	entries, _ := fs.ReadDir(t.root.FS(), ".")
	for _, entry := range entries {
		name := entry.Name()
		listed := slices.ContainsFunc(t.state.segments, func(s *segment) bool { return s.name() == name })
		if name == newManifestName || strings.HasSuffix(name, segmentSuffix) && !listed {
			_ = t.disk.Remove(name)
		}
	}
}

func (t *transaction) end() {
	t.state.Close()
	if !t.doubtful {
		t.sweep()
	}
}
