package source

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/storage"
)

const frozenName = "the plan"

// Frozen is a dataset as other processes can open it, whole or in part, without
// listing or pruning anything again.
type Frozen struct {
	// Columns are those that were asked for, with the types that all files agree on.
	Columns  []column.Field `json:"columns"`
	Files    []FrozenFile   `json:"files"`
	Roots    []string       `json:"roots"`
	Searches []Search       `json:"searches,omitempty"`
	Pruned   []string       `json:"pruned,omitempty"`
}

// FrozenFile is a file of a [Frozen] dataset.
type FrozenFile struct {
	Path string `json:"path"`
	// Labels are its folders' columns, each written as a folder's name.
	Labels []string `json:"labels,omitempty"`
}

// Group names a row group or a stripe by the index of its file, and its own in that.
type Group struct {
	File  int   `json:"f"`
	Index int   `json:"i"`
	Rows  int64 `json:"-"`
}

// Freeze describes a dataset that was surveyed from the given files, and whose columns
// have all been asked for. It also returns the groups to read, in order.
func (d *Dataset) Freeze(files []*File) (f Frozen, groups []Group) {
	f = Frozen{Columns: slices.Clone(d.columns), Roots: d.listing.Roots, Searches: d.listing.Searches, Pruned: slices.Sorted(maps.Keys(d.listing.pruned))}
	order := map[string]int{}
	for i, name := range d.Names() {
		order[dotted(name)] = i
	}
	slices.SortStableFunc(f.Columns, func(a, b column.Field) int { return order[dotted(a.Path)] - order[dotted(b.Path)] })
	indexes := map[*File]int{}
	for i, file := range files {
		frozen := FrozenFile{Path: file.Resolved}
		for _, l := range file.labels {
			frozen.Labels = append(frozen.Labels, escape(l.name)+"="+escape(l.text))
		}
		f.Files, indexes[file] = append(f.Files, frozen), i
	}
	for _, g := range d.groups {
		groups = append(groups, Group{indexes[g.member.File], g.index, g.rows})
	}
	return f, groups
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// Listing returns the files by their names alone, without looking for them.
func (f *Frozen) Listing(options Options) *Listing {
	options.Filters = nil
	l := &Listing{Roots: f.Roots, options: options, entered: visitsOf(f.Searches), pruned: map[string]bool{}}
	for _, path := range f.Pruned {
		l.pruned[path] = true
	}
	for _, frozen := range f.Files {
		file := &File{Entry: storage.Entry{Path: frozen.Path, Resolved: frozen.Path}, vouched: true}
		for _, name := range frozen.Labels {
			if label, ok := parseLabel(name); ok {
				file.labels = append(file.labels, label)
			}
		}
		l.Files = append(l.Files, file)
	}
	return l
}

// Declared returns the columns without any rows.
func (f *Frozen) Declared() *Dataset { return Declared(frozenName, f.Columns) }

// Thaw looks for the files of a frozen dataset's listing, so that they can be read.
func (l *Listing) Thaw(ctx context.Context) error {
	return parallel.Each(ctx, len(l.Files), storage.MaxRequests, func(i int) (err error) {
		f := l.Files[i]
		f.Entry, err = l.Store().Stat(ctx, f.Path)
		f.Resolved = f.Path // whatever links lead there on this machine
		return err
	})
}

// Reopen returns some groups of a frozen dataset, whose listing has their files thawed.
func (f *Frozen) Reopen(ctx context.Context, l *Listing, groups []Group) (*Dataset, error) {
	if len(groups) == 0 {
		return f.Declared(), nil
	}
	var files []*File
	wanted := map[*File][]int{}
	for _, g := range groups {
		file := l.Files[g.File]
		if wanted[file] == nil {
			files = append(files, file)
		}
		wanted[file] = append(wanted[file], g.Index)
	}
	d, err := l.Survey(ctx, files)
	if err != nil {
		return nil, err
	}
	// With this first, each column gets the type that it has among all files.
	d.schemas = slices.Insert(d.schemas, 0, declare(frozenName, f.Columns))
	all := d.groups
	d.groups, d.parts = nil, nil
	for _, g := range all {
		if _, ok := slices.BinarySearch(wanted[g.member.File], g.index); ok {
			d.schedule(g)
		} else {
			d.rows -= g.rows
			g.member.unread--
		}
	}
	return d, nil
}

// Declared returns a dataset that has columns and no files, for rows that come from
// elsewhere. Messages call it by name.
func Declared(name string, fields []column.Field) *Dataset {
	return &Dataset{schemas: []*schema{declare(name, fields)}, cancel: func(error) {}}
}

func declare(name string, fields []column.Field) *schema {
	s := new(schemaSet).intern(newSchema(fields, nil, nil))
	s.example, s.positional = name, false
	return s
}

// Used returns, for each column of a [Declared] dataset's batches, its index among the fields.
func (d *Dataset) Used() []int { return d.schemas[0].scanned }
