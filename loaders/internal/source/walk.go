package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/storage"
)

// walker goes down a level at a time. It lists the folders of a level in parallel
// and then looks at them in order, so what it finds does not depend on timing.
type walker struct {
	*Listing
	workers int
	sieve   *folderSieve
	tables  tableGuard

	next []*folder

	files   map[string]*File // by resolved path
	skipped map[string]bool
}

// folder is one that may hold input.
type folder struct {
	storage.Entry
	argument *argument
	labels   labels
	// progress is through the argument's pattern, or zero if all in the folder is input.
	progress progress
}

// visit tells when links have led to a folder again, with nothing new to find.
type visit struct {
	argument *argument
	labels   string
	progress progress
}

// leadsTo reports whether a file with these names below the folder would be input.
func (v visit) leadsTo(names []string) bool {
	at := v.progress
	for i, name := range names {
		next, wanted, hidden := v.argument.choose(at, name, i < len(names)-1)
		if at = next; !wanted || hidden {
			return false
		}
	}
	return true
}

func newWalker(options Options) *walker {
	return &walker{
		Listing: &Listing{options: options, entered: map[string][]visit{}, values: map[string]map[string]bool{}, pruned: map[string]bool{}},
		workers: options.Workers,
		sieve:   newFolderSieve(options),
		tables:  tableGuard{store: options.Store, off: options.Raw},
		files:   map[string]*File{}, skipped: map[string]bool{},
	}
}

// isHidden follows Spark. Hadoop renames a copy when it is whole, so it would be read twice.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=") || strings.HasSuffix(name, "._COPYING_")
}

// start takes the paths that the user gave. Several of them may be a shell's work,
// so only a file that is given alone or in a list is read whatever it is part of.
func (w *walker) start(arguments []*argument) error {
	visibleIn := map[string]bool{}
	for _, a := range arguments {
		if parent, name := storage.Split(a.entry.Resolved); !isHidden(name) {
			visibleIn[parent] = true
		}
	}
	for _, a := range arguments {
		alone, entry := len(arguments) == 1, &a.entry
		parent, name := storage.Split(entry.Resolved)
		given := givenLabels(entry)
		switch {
		case !entry.IsFolder && entry.Size == 0 && !alone:
			a.found, w.skipped[entry.Resolved] = true, true
		case isHidden(name) && visibleIn[parent] && !a.listed && a.pattern == nil:
			return fmt.Errorf("%s: a name that starts with %q is not data, but a shell's * may match it; "+
				"quote the pattern or, to read it all the same, name it in an @list", a.path, name[:1])
		case entry.IsFolder:
			w.tables.watchAround(entry)
			w.enter(&folder{Entry: *entry, argument: a, labels: given, progress: progress(column.BoolWord(a.pattern != nil))})
		default:
			file := &File{Entry: *entry, labels: given.all, vouched: alone || a.listed}
			if !file.vouched {
				w.tables.watchAround(entry)
			}
			if err := w.add(a, file); err != nil {
				return err
			}
		}
	}
	return nil
}

// walk looks around the folders of a level while it lists them, to save a round trip.
func (w *walker) walk(ctx context.Context) error {
	for len(w.next) > 0 || len(w.tables.watched) > 0 {
		level, watched := w.next, w.tables.watched
		w.next, w.tables.watched = nil, nil
		var around errgroup.Group
		around.Go(func() error {
			return parallel.Guard(ctx, func() error { return w.tables.checkWatched(ctx, watched, w.workers) })
		})
		err := w.list(ctx, level)
		if err = cmp.Or(around.Wait(), err); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) list(ctx context.Context, folders []*folder) error {
	listings := make([][]storage.Entry, len(folders))
	err := parallel.Each(ctx, len(folders), w.workers, func(i int) (err error) {
		if listings[i], err = folders[i].List(ctx, 0); err != nil {
			return err
		}
		slices.SortFunc(listings[i], func(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) })
		return w.tables.checkListed(ctx, &folders[i].Entry, listings[i])
	})
	for i, entries := range listings {
		for j := 0; j < len(entries) && err == nil; j++ {
			err = w.consider(folders[i], &entries[j])
		}
		listings[i] = nil
	}
	return err
}

func (w *walker) consider(in *folder, entry *storage.Entry) error {
	next, wanted, hidden := in.argument.choose(in.progress, entry.Name(), entry.IsFolder)
	switch {
	case !wanted:
		return nil
	case hidden, entry.Err == nil && !entry.IsFolder && entry.Size == 0:
		w.skipped[entry.Resolved] = true
		return nil
	case entry.Err != nil:
		return entry.Err
	case entry.IsLink:
		w.tables.watchAround(entry)
	}
	if !entry.IsFolder {
		return w.add(in.argument, &File{Entry: *entry, labels: in.labels.all})
	}
	below := &folder{Entry: *entry, argument: in.argument, progress: next}
	var err error
	if below.labels, err = in.labels.into(entry); err != nil {
		return err
	}
	if w.mayPass(below.labels.final()) {
		w.enter(below)
	} else {
		in.argument.found, w.pruned[entry.Resolved] = true, true
		w.passedOver = append(w.passedOver, below)
	}
	return nil
}

// choose reports whether an entry of a folder is input or may lead to some, and if
// so whether its name hides it.
func (a *argument) choose(at progress, name string, isFolder bool) (next progress, wanted, hidden bool) {
	if at == 0 {
		return 0, true, isHidden(name)
	}
	all, asked := a.pattern.step(at, name)
	if a.pattern.matches(asked, isFolder) {
		return 0, true, false
	}
	return asked, a.pattern.matches(all, isFolder) || isFolder && all != 0, asked == 0 || !isFolder
}

func (w *walker) enter(f *folder) {
	if v := (visit{f.argument, describeLabels(f.labels.all), f.progress}); !slices.Contains(w.entered[f.Resolved], v) {
		w.entered[f.Resolved] = append(w.entered[f.Resolved], v)
		w.next = append(w.next, f)
	}
}

// mayPass also notes the values that it is asked about.
func (w *walker) mayPass(labels []label) bool {
	for _, l := range labels {
		name := strings.ToLower(l.name)
		if w.values[name] == nil {
			w.values[name] = map[string]bool{}
		}
		w.values[name][l.text] = true
	}
	return w.sieve.mayPass(labels)
}

func (w *walker) add(a *argument, file *File) error {
	a.found = true
	if first := w.files[file.Resolved]; first != nil {
		if describeLabels(first.labels) != describeLabels(file.labels) {
			return fmt.Errorf("%s and %s are the same file, so it is unclear which folders give it its columns", first.Path, file.Path)
		}
		return nil
	}
	if w.mayPass(file.labels) {
		w.files[file.Resolved], w.Files = file, append(w.Files, file)
	} else {
		w.pruned[file.Resolved], w.sample = true, file
	}
	return nil
}

// prunedSample returns one of the files that were pruned, to tell their columns, or
// nil. The last by name is likely to be the newest.
func (l *Listing) prunedSample(ctx context.Context) (*File, error) {
	all := newWalker(Options{Store: l.Store(), Workers: 1, Raw: true})
	for all.next = slices.Clone(l.passedOver); l.sample == nil && len(all.next) > 0; {
		last := all.next[len(all.next)-1]
		all.next = all.next[:len(all.next)-1]
		if err := all.list(ctx, []*folder{last}); err != nil {
			return nil, err
		}
		l.sample = all.lastFile()
	}
	return l.sample, nil
}

func (l *Listing) lastFile() *File {
	if len(l.Files) == 0 {
		return nil
	}
	return l.Files[len(l.Files)-1]
}
