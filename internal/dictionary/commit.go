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
	lockName  = "lock"
	draftName = "draft"
	lockPoll  = 10 * time.Millisecond
)

// Change is a dictionary's head before and after some keys were offered to it.
// They are the same if none was new.
type Change struct{ Before, After Step }

// Publish is shown a new step before that becomes part of the dictionary. If it
// fails the step is dropped, so a copy kept elsewhere can have the last word. The
// step is the head of next, which Publish neither closes nor keeps. Other writers
// wait meanwhile. A nil Publish accepts every step, unless another of that number was
// announced: see [Snapshot.Announce].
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
func (d *Dictionary) extend(ctx context.Context, publish Publish, fill func(base *Snapshot, w *stepWriter) error) (change Change, err error) {
	err = d.transact(ctx, func(t *transaction) error {
		before := t.state.Head()
		if err := t.addStep(ctx, publish, fill); err != nil {
			return err
		}
		if after := t.state.Head(); after != before {
			if err := t.compact(ctx); err != nil {
				return fmt.Errorf("step %d is stored, but merging older files failed: %w", after.Number, err)
			}
		}
		change = Change{before, t.state.Head()}
		return nil
	})
	return change, err
}

// transact does some work as the dictionary's only writer.
func (d *Dictionary) transact(ctx context.Context, work func(*transaction) error) error {
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return err
	}
	defer root.Close()
	lock := flock.New(filepath.Join(d.path, lockName), flock.SetPermissions(0o600), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("waiting for its other writer: %w", err)
	}
	t := &transaction{root: root, disk: d.newDisk(root)}
	if t.state, err = d.open(root, t.disk); err != nil {
		return err
	}
	defer t.end()
	t.sweep()
	return work(t)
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
	if publish == nil {
		publish = func(context.Context, *Snapshot) error { return t.checkClaim("") }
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
	next := &Snapshot{dictionary: t.state.dictionary, segments: append(slices.Clone(t.state.segments[:kept]), added)}
	if publish != nil {
		err = publish(ctx, &Snapshot{dictionary: next.dictionary, segments: next.segments, proposer: t})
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
	if err := t.writeDraft(encodeManifest(segments)); err != nil {
		return err
	}
	// The segments' names must be durable before that of a manifest that lists them.
	if err := t.disk.sync(); err != nil {
		return err
	}
	err := t.install(manifestName)
	t.doubtful = err != nil
	return err
}

func (t *transaction) writeDraft(content []byte) error {
	file, err := t.disk.create(draftName)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// install gives the draft a name, durably.
func (t *transaction) install(name string) error {
	if err := t.disk.Rename(draftName, name); err != nil {
		return err
	}
	return t.disk.sync()
}

// sweep removes the files of failed and killed writers, segments that were merged,
// and claims that are decided. Any that it cannot remove are left to the next writer.
func (t *transaction) sweep() {
	entries, _ := fs.ReadDir(t.root.FS(), ".")
	for _, entry := range entries {
		name := entry.Name()
		listed := slices.ContainsFunc(t.state.segments, func(s *segment) bool { return s.name() == name })
		decided := strings.HasSuffix(name, claimSuffix) && name != claimAfter(t.state.Head())
		if name == draftName || decided || strings.HasSuffix(name, segmentSuffix) && !listed {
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
