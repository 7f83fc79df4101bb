// Package source finds a job's input files, agrees on their columns, and reads
// them as one table.
package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// File is an input file.
type File struct {
	// Path is the file as the user reached it, for messages.
	Path string
	// Resolved is its absolute path, through any links.
	Resolved string
	Size     int64

	info fs.FileInfo
}

// Listing is what some paths lead to.
type Listing struct {
	// Files are in order of resolved path, each once.
	Files []*File
	// Skipped counts hidden names and empty files.
	Skipped int
}

// Find lists files, folders and patterns. Below a folder, it skips empty files
// and names that start with "." or "_", as Hadoop does.
func Find(paths []string) (*Listing, error) {
	f := &finder{seen: map[string]bool{}}
	for _, path := range paths {
		before := f.found
		if err := f.addArgument(path); err != nil {
			return nil, err
		}
		if f.found == before {
			return nil, fmt.Errorf("%s: no input files there", path)
		}
	}
	slices.SortFunc(f.Files, func(a, b *File) int { return strings.Compare(a.Resolved, b.Resolved) })
	return &f.Listing, nil
}

// Contains reports whether the file at path is in the listing, under any name.
func (l *Listing) Contains(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(l.Files, func(f *File) bool { return os.SameFile(f.info, info) })
}

type finder struct {
	Listing
	seen  map[string]bool // resolved paths
	found int             // files and folders reached, whether seen before or not
}

func (f *finder) addArgument(path string) error {
	if scheme, _, ok := strings.Cut(path, "://"); ok {
		return fmt.Errorf("%s: %s:// is not supported; give a local path", path, scheme)
	}
	_, err := os.Lstat(path)
	if !errors.Is(err, fs.ErrNotExist) || !strings.ContainsAny(path, "*?[") {
		return f.add(path, true)
	}
	matches, err := filepath.Glob(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, match := range matches {
		if err := f.add(match, false); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) add(path string, named bool) error {
	if name := filepath.Base(path); !named && (name[0] == '.' || name[0] == '_') {
		f.Skipped++
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return describe(path, err)
	}
	if !named && !info.IsDir() && info.Size() == 0 {
		f.Skipped++
		return nil
	}
	resolved, err := resolve(path)
	if err != nil {
		return describe(path, err)
	}
	if f.seen[resolved] {
		f.found++
		return nil
	}
	f.seen[resolved] = true
	switch {
	case info.IsDir():
		return f.addFolder(path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s: not a regular file; Parquet and ORC are read from the end, so a pipe will not do", path)
	}
	f.found++
	f.Files = append(f.Files, &File{Path: path, Resolved: resolved, Size: info.Size(), info: info})
	return nil
}

func (f *finder) addFolder(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return describe(path, err)
	}
	for _, entry := range entries {
		if err := f.add(filepath.Join(path, entry.Name()), false); err != nil {
			return err
		}
	}
	return nil
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// describe words an error as "path: cause".
func describe(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
