package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked means that another run, here or on another machine, is loading the table.
var ErrLocked = errors.New("another run is loading the table")

// lockPatience outlasts a look by [History.Running].
const lockPatience = 200 * time.Millisecond

func lockPath(journal string) string { return journal[:len(journal)-len(extension)] + ".lock" }

// lock takes the system's lock on a file, which ends with its process.
func lock(journal, table string) (unlock func() error, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	file := flock.New(lockPath(journal))
	switch locked, err := file.TryLockContext(ctx, lockPatience/20); {
	case locked:
		return file.Close, nil
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("%w %s; try again when it has ended", ErrLocked, table)
	default:
		return nil, fmt.Errorf("locking the ledger (--state-dir chooses its folder): %w", err)
	}
}

// Running reports whether a process that uses this state folder holds the ledger.
func (h *History) Running() bool {
	if h.journal.path == "" {
		return false
	}
	file := flock.New(lockPath(h.journal.path), flock.SetFlag(os.O_RDONLY))
	defer file.Close()
	free, err := file.TryRLock()
	return err == nil && !free
}
