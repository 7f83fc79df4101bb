// Package source finds a job's input files, agrees on their columns, and reads
// them as one table.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/storage"
)

const maxListBytes = 256 << 20

// ErrNoInput is wrapped by the error for a path that leads to no file.
var ErrNoInput = errors.New("no input files there")

// Options say what the input is and how to read it.
type Options struct {
	configs.Source
	Store *storage.Store
	// Filters has one for each reader of the rows, or nil for one that takes them
	// all. What no filter can pass is not read.
	Filters []*expr.Filter
	// Zone is where instants are read as wall times.
	Zone    *time.Location
	Workers int
	Budget  *memory.Budget
	TempDir string
	// Raw takes the files of a lake table like any others.
	Raw bool
}

// File is an input file.
type File struct {
	storage.Entry
	labels []label
	// vouched says that the user chose this very file, and so knows what it holds.
	vouched bool
}

// Listing is what some paths lead to.
type Listing struct {
	// Files are in order of resolved path, each once.
	Files []*File
	// Skipped counts hidden names and empty files.
	Skipped int
	// Roots has a resolved folder for each path, ending in a separator: the path's
	// own, a file's parent, or the one where a pattern starts. Each is there once.
	Roots []string
	// Searches has the paths that are folders or patterns.
	Searches []Search

	options    Options
	entered    map[string][]visit         // by resolved path
	values     map[string]map[string]bool // of the folders' columns, by name in lower case
	pruned     map[string]bool            // by resolved path
	passedOver []*folder                  // those that were pruned
	sample     *File                      // a file that was
}

// FolderValues returns, in order, the values that folders gave a column, pruned ones too.
func (l *Listing) FolderValues(name string) []string {
	return slices.Sorted(maps.Keys(l.values[strings.ToLower(name)]))
}

// PrunedCount returns the number of folders, and of files, that were left out
// because no filter can pass their folders' columns.
func (l *Listing) PrunedCount() int { return len(l.pruned) }

// Pruned reports whether a resolved path is, or is below, one of those.
func (l *Listing) Pruned(resolved string) bool {
	for resolved != "" && !l.pruned[resolved] {
		resolved, _ = storage.Split(resolved)
	}
	return resolved != ""
}

// Store returns the store in which the files were found.
func (l *Listing) Store() *storage.Store { return l.options.Store }

// Exists reports whether a resolved path that is not among the files still leads
// to one. Below a pruned folder it is taken to.
func (l *Listing) Exists(ctx context.Context, resolved string) (bool, error) {
	if l.Pruned(resolved) {
		return true, nil
	}
	entry, err := l.Store().Stat(ctx, resolved)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && !entry.IsFolder, err
}

// Contains reports whether there is a file at path that is part of the input,
// under any name and even if the filters have no use for it.
func (l *Listing) Contains(ctx context.Context, path string) bool {
	entry, err := l.options.Store.Stat(ctx, path)
	return err == nil && (l.Pruned(entry.Resolved) || slices.ContainsFunc(l.Files, func(f *File) bool { return f.Is(&entry) }))
}

// WouldFind reports whether the same paths would lead to a file that is written at path.
func (l *Listing) WouldFind(ctx context.Context, path string) bool {
	return l.leadsTo(l.resolve(ctx, path))
}

// Covers reports whether a file at a resolved path would have been listed.
func (l *Listing) Covers(resolved string) bool { return !l.Pruned(resolved) && l.leadsTo(resolved) }

// Missed reports whether a resolved path that is not among the files would be now.
func (l *Listing) Missed(ctx context.Context, resolved string) (bool, error) {
	if !l.Covers(resolved) {
		return false, nil
	}
	entry, err := l.Store().Stat(ctx, resolved)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && !entry.IsFolder && entry.Size > 0 && entry.Resolved == resolved, err
}

// Search is a resolved folder and, unless all in it is input, the pattern that starts there.
type Search struct {
	Folder      string   `json:"folder"`
	Segments    []string `json:"segments,omitempty"`
	FoldersOnly bool     `json:"folders_only,omitempty"`
}

// visitsOf returns where a walk begins.
func visitsOf(searches []Search) map[string][]visit {
	visits := map[string][]visit{}
	for _, s := range searches {
		v := visit{argument: new(argument)}
		if len(s.Segments) > 0 {
			v.argument.pattern, v.progress = &pattern{s.Segments, s.FoldersOnly}, 1
		}
		visits[s.Folder] = append(visits[s.Folder], v)
	}
	return visits
}

func (l *Listing) leadsTo(path string) bool {
	var below []string
	for path != "" {
		var name string
		path, name = storage.Split(path)
		below = slices.Insert(below, 0, name)
		if slices.ContainsFunc(l.entered[path], func(v visit) bool { return v.leadsTo(below) }) {
			return true
		}
	}
	return false
}

// resolve follows the links in as much of a path as exists.
func (l *Listing) resolve(ctx context.Context, path string) string {
	if storage.IsRemote(path) {
		return path
	}
	if entry, err := l.Store().Stat(ctx, path); err == nil {
		return entry.Resolved
	}
	if folder, name := storage.Split(path); folder != "" {
		return storage.Join(l.resolve(ctx, folder), name)
	}
	return path
}

// argument is a path that the user gave.
type argument struct {
	path   string
	listed bool // in a file of paths

	entry   storage.Entry // of the path, or of the folder where its pattern starts
	pattern *pattern
	found   bool
}

// Find lists files, folders and patterns. Below a folder, it skips empty files
// and names that start with "." or "_", as Hadoop does.
func Find(ctx context.Context, options Options) (*Listing, error) {
	arguments, err := readArguments(ctx, options)
	if err != nil {
		return nil, err
	}
	w := newWalker(options)
	if slices.ContainsFunc(arguments, func(a *argument) bool { return storage.IsRemote(a.path) }) {
		w.workers = storage.MaxRequests
	}
	err = parallel.Each(ctx, len(arguments), w.workers, func(i int) error { return arguments[i].resolve(ctx, options.Store) })
	if err == nil {
		err = w.start(arguments)
	}
	if err == nil {
		err = w.walk(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, a := range arguments {
		if !a.found {
			return nil, storage.Describe(a.path, ErrNoInput)
		}
		w.Roots = append(w.Roots, a.root())
		if a.pattern != nil {
			w.Searches = append(w.Searches, Search{a.entry.Resolved, a.pattern.segments, a.pattern.foldersOnly})
		} else if a.entry.IsFolder {
			w.Searches = append(w.Searches, Search{Folder: a.entry.Resolved})
		}
	}
	slices.Sort(w.Roots)
	if w.Roots = slices.Compact(w.Roots); len(w.Files) == 0 {
		if sample, err := w.prunedSample(ctx); sample == nil {
			return nil, cmp.Or(err, storage.Describe(options.Paths[0], ErrNoInput))
		}
	}
	slices.SortFunc(w.Files, func(a, b *File) int { return strings.Compare(a.Resolved, b.Resolved) })
	w.Skipped = len(w.skipped)
	return w.Listing, nil
}

// readArguments replaces each "@list" with its lines.
func readArguments(ctx context.Context, options Options) (arguments []*argument, err error) {
	for _, path := range options.Paths {
		list, isList := strings.CutPrefix(path, "@")
		if !isList {
			arguments = append(arguments, &argument{path: path})
			continue
		}
		text, err := options.Store.ReadFile(ctx, list, maxListBytes)
		if err != nil {
			return nil, err
		}
		if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil || slices.Contains(text, 0) {
			return nil, fmt.Errorf("%s: not a text file with one path a line", list)
		}
		before := len(arguments)
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" {
				arguments = append(arguments, &argument{path: line, listed: true})
			}
		}
		if len(arguments) == before {
			return nil, storage.Describe(list, ErrNoInput)
		}
	}
	return arguments, nil
}

// resolve takes a path for a pattern only if nothing has that very name.
func (a *argument) resolve(ctx context.Context, store *storage.Store) (err error) {
	a.entry, err = store.Stat(ctx, a.path)
	if err != nil && isPattern(a.path) {
		var base string
		if base, a.pattern, err = parsePattern(a.path); err != nil {
			return configs.Invalid(storage.Describe(a.path, err))
		}
		a.entry, err = store.Stat(ctx, base)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return absentError{err}
	}
	return err
}

func (a *argument) root() string {
	folder, separator := a.entry.Resolved, string(filepath.Separator)
	if !a.entry.IsFolder {
		folder, _ = storage.Split(folder)
	}
	if storage.IsRemote(folder) {
		separator = "/"
	}
	return strings.TrimSuffix(folder, separator) + separator
}

// absentError makes a path that does not exist one kind of [ErrNoInput].
type absentError struct{ error }

func (e absentError) Unwrap() []error { return []error{e.error, ErrNoInput} }
