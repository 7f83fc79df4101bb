package dictionary

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/doris-etl/doris-etl/internal/memory"
)

// folderPrefix also keeps a name such as "nul" from meaning a device on Windows.
const folderPrefix = "dictionary-"

// ErrDamaged is wrapped by errors about stored bytes that are not as they were written.
var ErrDamaged = errors.New("damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// Resources is what work on a dictionary may use. It never affects a result.
type Resources struct {
	Budget  *memory.Budget
	Workers int
	TempDir string
}

// workersOf returns how many workers can each have so many bytes, out of a third
// of the budget.
func (r *Resources) workersOf(bytes int64) int {
	return int(max(min(int64(r.Workers), r.Budget.Limit()/3/max(bytes, 1)), 1))
}

// Dictionary is the place of a dictionary, which need not exist yet. It holds
// nothing open, and any number of goroutines and processes may use that place.
type Dictionary struct {
	name, path string
	resources  Resources
	newDisk    func(*os.Root) disk
}

// New returns the dictionary of that name in a state folder. It touches no file.
func New(stateDir, name string, resources Resources) (*Dictionary, error) {
	name, err := CleanName(name)
	if err != nil {
		return nil, err
	}
	return &Dictionary{
		name: name, path: filepath.Join(stateDir, folderPrefix+name), resources: resources,
		newDisk: func(root *os.Root) disk { return realDisk{root} },
	}, nil
}

// Name returns the dictionary's name in lower case.
func (d *Dictionary) Name() string { return d.name }

// CleanName returns a name in lower case, as names match without regard to case,
// or an error if it could not be part of a folder's and a table's name everywhere.
func CleanName(name string) (string, error) {
	if !regexp.MustCompile(`^[\w-]+$`).MatchString(name) || len(name) > 40 {
		return "", fmt.Errorf("%.50q cannot name a dictionary: use 1 to 40 ASCII letters, digits, _ and -", name)
	}
	return strings.ToLower(name), nil
}

// explain adds to an error which dictionary it is about.
func (d *Dictionary) explain(err *error) {
	if *err != nil {
		*err = fmt.Errorf("dictionary %s: %w", d.name, *err)
	}
}

// Info describes a stored dictionary.
type Info struct {
	Name  string
	Head  Step
	Bytes int64
	// Err is why the dictionary cannot be read, if it cannot.
	Err error
}

// List describes the dictionaries in a state folder, in order of name.
func List(stateDir string) (infos []Info, err error) {
	entries, err := os.ReadDir(stateDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		name, ours := strings.CutPrefix(entry.Name(), folderPrefix)
		d, err := New(stateDir, name, Resources{})
		if !ours || err != nil || d.name != name {
			continue
		}
		info := Info{Name: name}
		if s, err := d.Open(); err != nil {
			info.Err = err
		} else {
			info.Head, info.Bytes = s.Head(), totalSize(s.segments)
			s.Close()
		}
		infos = append(infos, info)
	}
	return infos, nil
}
