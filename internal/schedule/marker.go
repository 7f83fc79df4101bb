package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/parallel"
	"github.com/doris-etl/doris-etl/internal/storage"
)

// ErrNoMarker is wrapped by the error for input that its writer has not yet marked as whole.
var ErrNoMarker = errors.New("the input is not ready")

// CheckMarkers fails unless all that a period's job waits for is there.
func CheckMarkers(ctx context.Context, job *configs.Job) error {
	store, waitFor := storage.New(job.S3, job.TempDir), job.Source.WaitFor
	check := func(marker string) error {
		_, err := store.Stat(ctx, marker)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: there is no %s", ErrNoMarker, marker)
		}
		return err
	}
	switch {
	case waitFor == "":
		return nil
	case !configs.IsMarkerName(waitFor):
		return check(waitFor)
	}
	// No failure stops the others, so that the first path's is the one to be told.
	missing := make([]error, len(job.Source.Paths))
	err := parallel.Each(ctx, len(missing), storage.MaxRequests, func(i int) error {
		missing[i] = check(storage.Join(folderOf(ctx, store, job.Source.Paths[i]), waitFor))
		return nil
	})
	return cmp.Or(err, cmp.Or(missing...))
}

// folderOf returns an input's own folder, that of a file or a list, or the one where a pattern starts.
func folderOf(ctx context.Context, store *storage.Store, path string) string {
	path = strings.TrimPrefix(path, "@")
	switch entry, err := store.Stat(ctx, path); {
	case err == nil && !entry.IsFolder:
		folder, _ := storage.Split(path)
		return folder
	case err != nil && strings.ContainsAny(path, "*?[{"):
		folder, _ := doublestar.SplitPattern(filepath.ToSlash(path))
		return folder
	}
	return path
}
