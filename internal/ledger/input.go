package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/internal/parallel"
)

// Input is the files that a job finds. Its targets share it, so that no file is
// hashed twice.
type Input struct {
	// Files have no fingerprints yet.
	Files []File
	// Roots are the folders that were searched, each ending in a separator.
	Roots []string
	// RemovedOnceLoaded says that it means nothing when a loaded file disappears.
	RemovedOnceLoaded bool

	// Fingerprint hashes one of Files, and Exists looks for a file that is not among
	// them. So many Workers call them at once.
	Fingerprint func(index int) (uint64, error)
	Exists      func(ctx context.Context, path string) (bool, error)
	Workers     int
	// Covers reports whether the search would have found a file at a path, and Missed
	// whether it would find one there now. Either may be nil, and then says no.
	Covers func(path string) bool
	Missed func(ctx context.Context, path string) (bool, error)

	index      map[string]int // by path
	identified []bool
}

func (in *Input) find(path string) (index int, ok bool) {
	in.prepare()
	index, ok = in.index[path]
	return index, ok
}

func (in *Input) prepare() {
	if in.index == nil {
		in.index, in.identified = make(map[string]int, len(in.Files)), make([]bool, len(in.Files))
		for i, f := range in.Files {
			in.index[f.Path] = i
		}
	}
}

// recognize takes a stored fingerprint, if its stamp shows that it still holds.
func (in *Input) recognize(stored File) {
	if i, ok := in.find(stored.Path); ok && stored.Stamp != 0 && stored.Stamp == in.Files[i].Stamp && stored.Size == in.Files[i].Size {
		in.Files[i].Fingerprint, in.identified[i] = stored.Fingerprint, true
	}
}

// identify hashes the files that were not recognized, and returns their indexes.
func (in *Input) identify(ctx context.Context) (hashed []int, err error) {
	in.prepare()
	for i, known := range in.identified {
		if !known {
			hashed = append(hashed, i)
		}
	}
	return hashed, parallel.Each(ctx, len(hashed), in.Workers, func(n int) (err error) {
		i := hashed[n]
		in.Files[i].Fingerprint, err = in.Fingerprint(i)
		in.identified[i] = err == nil
		return err
	})
}

// Missing returns the path of a stored file that is not in the input, or has
// changed, if there is one.
func (in *Input) Missing(ctx context.Context, stored []File) (string, error) {
	for _, f := range stored {
		in.recognize(f)
	}
	if _, err := in.identify(ctx); err != nil {
		return "", err
	}
	for _, f := range stored {
		if i, ok := in.find(f.Path); !ok || !f.sameContent(in.Files[i]) {
			return f.Path, nil
		}
	}
	return "", nil
}

// lost returns those of some files that no longer exist.
func (in *Input) lost(ctx context.Context, files []File) ([]File, error) {
	err := parallel.Each(ctx, len(files), in.Workers, func(i int) error {
		exists, err := in.Exists(ctx, files[i].Path)
		files[i].Gone = !exists
		return err
	})
	return slices.DeleteFunc(files, func(f File) bool { return !f.Gone }), err
}

// searched returns text that starts the path of every file that was or could have been found.
func (in *Input) searched() string {
	all := []File{}
	for _, root := range in.Roots {
		all = append(all, File{Path: root})
	}
	if len(in.Files) > 0 {
		all = append(all, File{Path: under(in.Files)})
	}
	return under(all)
}

func overlap(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

// neighbourhood tells which files could hold the same rows as some others: those
// under the same root, unless folders such as dt=2026-03-01 say otherwise.
type neighbourhood struct {
	roots []string
	// exact has the root and the partition of each of the others, and above has
	// each start of those as well. Both give one of the others' paths.
	exact, above map[[2]string]string
}

func (in *Input) neighbourhood(indexes []int) *neighbourhood {
	n := &neighbourhood{in.Roots, map[[2]string]string{}, map[[2]string]string{}}
	folder := ""
	for _, i := range indexes {
		if path := in.Files[i].Path; folderOf(path) != folder {
			folder = folderOf(path)
			root, partitions := n.rootOf(path), partitionsOf(path)
			n.exact[[2]string{root, partitions[len(partitions)-1]}] = path
			for _, partition := range partitions {
				n.above[[2]string{root, partition}] = path
			}
		}
	}
	return n
}

// neighbour returns the path of a file that could hold the rows of the one at path, or nothing.
func (n *neighbourhood) neighbour(path string) string {
	root, partitions := n.rootOf(path), partitionsOf(path)
	for _, partition := range partitions {
		if other, ok := n.exact[[2]string{root, partition}]; ok {
			return other
		}
	}
	return n.above[[2]string{root, partitions[len(partitions)-1]}]
}

// rootOf returns the outermost root that holds a file or else, as for one that a
// link led to, its folder.
func (n *neighbourhood) rootOf(path string) string {
	outermost := folderOf(path)
	for _, root := range n.roots {
		if len(root) < len(outermost) && strings.HasPrefix(path, root) {
			outermost = root
		}
	}
	return outermost
}

const separators = `/\`

func folderOf(path string) string { return path[:strings.LastIndexAny(path, separators)+1] }

// partitionsOf returns the ever narrower partitions that a file is in: for
// logs/dt=1/app=2/f they are "", "dt=1/" and "dt=1/app=2/".
func partitionsOf(path string) []string {
	partitions := []string{""}
	for name := range strings.FieldsFuncSeq(folderOf(path), func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if strings.Contains(name, "=") {
			partitions = append(partitions, partitions[len(partitions)-1]+name+"/")
		}
	}
	return partitions
}

// movable is what stays the same when a file's folder is moved or mounted elsewhere.
func movable(f File) File {
	partitions := partitionsOf(f.Path)
	return File{Path: partitions[len(partitions)-1] + f.Path[len(folderOf(f.Path)):], Size: f.Size, Fingerprint: f.Fingerprint}
}
