package dictionary

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// The reasons why [Snapshot.Contains] fails.
var (
	ErrBehind   = errors.New("this copy is behind")
	ErrDiverged = errors.New("the histories differ")
)

// Snapshot is a dictionary as of one step, whatever is added later. Its methods
// may be called concurrently.
type Snapshot struct {
	dictionary *Dictionary
	segments   []*segment
	proposer   *transaction // nil unless its last step is being published
}

// Open returns the dictionary's present state, which the caller must close. It
// never waits for a writer. A dictionary that does not exist is empty.
func (d *Dictionary) Open() (_ *Snapshot, err error) {
	defer d.explain(&err)
	root, err := os.OpenRoot(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Snapshot{dictionary: d}, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	return d.open(root, d.newDisk(root))
}

func (d *Dictionary) open(root *os.Root, disk disk) (*Snapshot, error) {
	var previous []byte
	for {
		manifest, err := readManifest(root)
		if err != nil {
			return nil, err
		}
		s, err := d.openListed(root, manifest)
		switch {
		case err == nil:
			// Whoever wrote this manifest may have been killed before it was durable.
			if err := disk.sync(); err != nil {
				s.Close()
				return nil, err
			}
			return s, nil
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case bytes.Equal(manifest, previous):
			return nil, damaged("in %s: %v", d.path, err)
		}
		previous = manifest // a writer may just have merged that segment away
	}
}

// readManifest makes up an empty manifest for a folder that has never had one.
// The first is written before any segment, so the loss of one is noticed.
func readManifest(root *os.Root) ([]byte, error) {
	manifest, err := root.ReadFile(manifestName)
	if !errors.Is(err, fs.ErrNotExist) {
		return manifest, err
	}
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasSuffix(e.Name(), segmentSuffix) }) {
		return encodeManifest(nil), nil
	}
	if manifest, err = root.ReadFile(manifestName); errors.Is(err, fs.ErrNotExist) { // unless a writer has just begun
		return nil, damaged("%s has segments but no manifest", root.Name())
	}
	return manifest, err
}

func (d *Dictionary) openListed(root *os.Root, manifest []byte) (*Snapshot, error) {
	listings, err := decodeManifest(manifest)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.path, err)
	}
	s := &Snapshot{dictionary: d}
	for _, l := range listings {
		segment, err := openSegment(root, l)
		if err != nil {
			s.Close()
			return nil, err
		}
		s.segments = append(s.segments, segment)
	}
	return s, nil
}

// Close closes the snapshot's files.
func (s *Snapshot) Close() { closeSegments(s.segments) }

func closeSegments(segments []*segment) {
	for _, segment := range segments {
		_ = segment.file.Close() // it was only read
	}
}

// Head returns the last step, or the zero Step if there is none.
func (s *Snapshot) Head() Step {
	if len(s.segments) == 0 {
		return Step{}
	}
	return s.segments[len(s.segments)-1].last
}

// Steps returns the steps after the one with the given number, in order.
func (s *Snapshot) Steps(after uint64) (steps []Step, err error) {
	defer s.dictionary.explain(&err)
	if steps, err = stepsOf(s.segmentsAfter(after)); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(steps, func(step Step) bool { return step.Number <= after }), nil
}

func (s *Snapshot) segmentsAfter(number uint64) []*segment {
	return slices.DeleteFunc(slices.Clone(s.segments), func(s *segment) bool { return s.last.Number <= number })
}

func stepsOf(segments []*segment) (steps []Step, err error) {
	for _, segment := range segments {
		if steps, err = segment.appendSteps(steps); err != nil {
			return nil, err
		}
	}
	return steps, nil
}

// Contains returns nil if each mark is the snapshot's head or one of its earlier steps,
// so that all ids that it stands for mean the same here. Otherwise the error wraps
// [ErrBehind] if it is of a later step, and [ErrDiverged] if it has another digest.
func (s *Snapshot) Contains(marks ...Mark) (err error) {
	defer s.dictionary.explain(&err)
	steps, err := stepsOf(s.segments)
	for _, m := range marks {
		if at := m.Number - 1; err == nil && (at >= uint64(len(steps)) || steps[at].Mark != m) {
			err = s.contains(m)
		}
	}
	return err
}

func (s *Snapshot) contains(m Mark) error {
	step, err := s.step(m.Number)
	if err == nil && step.Mark != m {
		return diverged(step.Mark, m)
	}
	return err
}

func diverged(here, there Mark) error {
	return fmt.Errorf("%w: step %d has the digest %.8x here, and %.8x is expected", ErrDiverged, here.Number, here.Digest, there.Digest)
}

func (s *Snapshot) step(number uint64) (Step, error) {
	if number == 0 {
		return Step{}, nil
	}
	later := s.segmentsAfter(number - 1)
	if len(later) == 0 {
		return Step{}, fmt.Errorf("%w: it has %d steps, and step %d is needed", ErrBehind, s.Head().Number, number)
	}
	steps, err := stepsOf(later[:1])
	if err != nil {
		return Step{}, err
	}
	return steps[number-steps[0].Number], nil
}
