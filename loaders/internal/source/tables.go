package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"sync"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/storage"
)

// tableSign is a folder that a lake table keeps at its root.
type tableSign struct {
	format, folder string
	// holds, for a folder with a common name, matches the files that give it away.
	holds func() *regexp.Regexp
}

// signSample is how many of a folder's names are looked at.
const signSample = 100

const hiveACID = "Hive ACID"

var tableSigns = []tableSign{
	{"Delta", "_delta_log", nil},
	{"Hudi", ".hoodie", nil},
	{"Iceberg", "metadata", lazyRegexp(`^((v\d+|\d+-[\w-]+)(\.gz)?\.metadata\.json(\.gz)?|snap-\d.*\.avro|.*-m\d+\.avro|version-hint\.text)$`)},
	{"Paimon", "snapshot", lazyRegexp(`^snapshot-\d+$`)},
}

// Hive pads its numbers to seven digits, which sets them apart from dates.
var acidFolder = lazyRegexp(`^(base_\d{7}|(delete_)?delta_\d{7}_\d{7}(_\d{4})?)(_v\d+)?$`)

// lazyRegexp keeps compiling out of the program's start.
func lazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func isACIDFolder(name string) bool {
	return len(name) >= len("base_0000000") && (name[0] == 'b' || name[0] == 'd') && acidFolder().MatchString(name)
}

// isACID reports whether a file wraps its rows as Hive's transactional tables do.
func isACID(fields []column.Field) bool {
	wrapper := []string{"operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"}
	return len(fields) >= len(wrapper) &&
		slices.EqualFunc(fields[:len(wrapper)], wrapper, func(f column.Field, name string) bool { return f.Path[0] == name })
}

func refuseTable(path, format string) error {
	return fmt.Errorf("%s belongs to a table in the %s format, whose files still hold deleted and rewritten rows, so reading them would overcount; "+
		"export the table as plain Parquet or, if you know which files are live and whole, name them in an @list", path, format)
}

// tableGuard refuses the folders of lake tables.
type tableGuard struct {
	store *storage.Store
	off   bool

	seen    map[string]bool
	watched []watch
}

// watch is a folder that will not be listed, around one that will.
type watch struct{ folder, reachedAs string }

// watchAround adds the folders around an entry to those that must be checked.
func (g *tableGuard) watchAround(entry *storage.Entry) {
	if g.seen == nil {
		g.seen = map[string]bool{}
	}
	folder, _ := storage.Split(entry.Resolved)
	for ; folder != "" && !g.seen[folder] && !g.off; folder, _ = storage.Split(folder) {
		g.seen[folder] = true
		g.watched = append(g.watched, watch{folder, entry.Path})
	}
}

func (g *tableGuard) checkWatched(ctx context.Context, watched []watch, workers int) error {
	return parallel.Each(ctx, len(watched)*len(tableSigns), workers, func(i int) error {
		w := watched[i/len(tableSigns)]
		if _, name := storage.Split(w.folder); isACIDFolder(name) {
			return refuseTable(w.reachedAs, hiveACID)
		}
		return g.probe(ctx, w, tableSigns[i%len(tableSigns)])
	})
}

// checkListed looks at a folder whose entries are at hand. It may be called concurrently.
func (g *tableGuard) checkListed(ctx context.Context, folder *storage.Entry, entries []storage.Entry) error {
	if g.off {
		return nil
	}
	if _, name := storage.Split(folder.Resolved); isACIDFolder(name) {
		return refuseTable(folder.Path, hiveACID)
	}
	for i := range entries {
		name := entries[i].Name()
		if name == "_orc_acid_version" || entries[i].IsFolder && isACIDFolder(name) {
			return refuseTable(folder.Path, hiveACID)
		}
		if s := slices.IndexFunc(tableSigns, func(s tableSign) bool { return s.folder == name }); s >= 0 {
			if err := g.probe(ctx, watch{folder.Resolved, folder.Path}, tableSigns[s]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *tableGuard) probe(ctx context.Context, w watch, sign tableSign) error {
	found, err := g.store.Stat(ctx, storage.Join(w.folder, sign.folder)+"/")
	var inside []storage.Entry
	if err == nil && sign.holds != nil {
		inside, err = found.List(ctx, signSample)
	}
	telling := func(e storage.Entry) bool { return !e.IsFolder && sign.holds().MatchString(e.Name()) }
	switch {
	case err == nil && (sign.holds == nil || slices.ContainsFunc(inside, telling)):
		return refuseTable(w.reachedAs, sign.format)
	case !storage.IsRemote(w.folder), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return nil // rights often end above the input
	}
	return err
}
