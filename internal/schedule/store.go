package schedule

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders"
)

// State is how a period stands.
type State string

// The states of a period.
const (
	Waiting State = "waiting" // for its input or its turn
	Running State = "running"
	Done    State = "done"
	Failed  State = "failed"
	InDoubt State = "in doubt"
)

// record is what is known of a period. No count depends on it, for the ledger decides
// what a table gets: losing it costs a second look.
type record struct {
	State State  `json:"state"`
	Error string `json:"error,omitempty"`
	// Since is when the period became done or, if it is not, was first tried.
	Since time.Time `json:"since"`
	// Checked is when it was last found to be done, and Final says that it was then
	// too old for another look.
	Checked time.Time `json:"checked,omitzero"`
	Final   bool      `json:"final,omitempty"`

	// Stamp, unless it is empty, stands for the input and the destinations. Content is
	// the input's fingerprint, if a target is a file.
	Stamp   string `json:"stamp,omitempty"`
	Content uint64 `json:"content,string,omitempty"`
	// Written has each destination that a run has set out to replace. For a file that
	// was written it has a digest of what went into it.
	Written map[string]string `json:"written,omitempty"`
}

// header says which job a store is for.
type header struct {
	Format   int          `json:"format"`
	Name     string       `json:"name"`
	Unit     configs.Unit `json:"unit,omitempty"`
	Timezone string       `json:"timezone"`
	// Schedule and First, the earliest period that is owed, come from the daemon.
	Schedule string `json:"schedule,omitempty"`
	First    string `json:"first,omitempty"`
}

const (
	format     = 1
	jobsFolder = "jobs"
	headerName = "job.json"
	seenName   = "seen.json"
	// recordPrefix is followed by the period's name and ".json".
	recordPrefix = "period"
	// lockPatience outlasts another process's look at a marker or at the lock.
	lockPatience = time.Second
)

// store is a job's folder in the state folder. Its files are replaced whole, so
// readers need no lock.
type store string

func storeOf(stateDir, job string) store {
	readable := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(job))
	return store(filepath.Join(stateDir, jobsFolder, fmt.Sprintf("%.64s-%s", readable, digest(job))))
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // they are plain data
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:8])
}

func (s store) path(name string) string { return filepath.Join(string(s), name) }

func (s store) make() error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return fmt.Errorf("making the state folder (--state-dir chooses it): %w", err)
	}
	return nil
}

func recordName(period string) string {
	return strings.TrimSuffix(recordPrefix+"-"+period, "-") + ".json"
}

// record returns a zero record for a period that has none, or one that a power cut has left empty.
func (s store) record(period string) (r record, err error) {
	text, err := os.ReadFile(s.path(recordName(period)))
	if errors.Is(err, fs.ErrNotExist) || err == nil && json.Unmarshal(text, &r) != nil {
		return record{}, nil
	}
	return r, err
}

func (s store) setRecord(period string, r record) error {
	text, err := json.Marshal(r)
	if err == nil {
		err = os.WriteFile(s.path("partial"), text, 0o600)
	}
	if err == nil {
		err = os.Rename(s.path("partial"), s.path(recordName(period)))
	}
	return err
}

// periods returns, in order, the names of those that have records.
func (s store) periods() (names []string, err error) {
	entries, err := os.ReadDir(string(s))
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), recordPrefix); ok {
			names = append(names, strings.TrimPrefix(strings.TrimSuffix(name, ".json"), "-"))
		}
	}
	return names, err
}

func (s store) header() (h header, err error) {
	text, err := os.ReadFile(s.path(headerName))
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	} else if err == nil {
		err = json.Unmarshal(text, &h)
	}
	if err == nil && h.Format != format {
		err = fmt.Errorf("it has format %d, and this release knows only %d; use a later release", h.Format, format)
	}
	return h, storage.Describe(s.path(headerName), err)
}

// firstSeen returns when a daemon first saw a job whose header has no first period yet,
// which is now unless one has before. It takes no lock, as a backfill may hold that for days.
func (s store) firstSeen(ctx context.Context, unit configs.Unit, now time.Time) (seen time.Time, err error) {
	if h, err := s.header(); err != nil || unit == configs.NoUnit || h.Unit == unit && h.First != "" {
		return now, err
	}
	if text, err := os.ReadFile(s.path(seenName)); err == nil && json.Unmarshal(text, &seen) == nil {
		return seen, nil
	}
	if err := s.make(); err != nil {
		return now, err
	}
	return now, s.keep(ctx, seenName, now)
}

// keep is durable: to forget the first period would be to skip those that are missed.
func (s store) keep(ctx context.Context, name string, value any) error {
	draft, err := storage.New(configs.S3{}, "").Create(ctx, s.path(name))
	if err != nil {
		return err
	}
	defer draft.Abort()
	if err := json.NewEncoder(draft).Encode(value); err != nil {
		return err
	}
	return draft.Commit()
}

// busyError is a [loaders.ErrLocked] for a whole job.
type busyError struct{ job string }

func (e busyError) Error() string {
	return fmt.Sprintf("another process is running the job %q; try again when it has ended", e.job)
}

func (busyError) Is(target error) bool { return target == loaders.ErrLocked }

// lock takes the system's lock on the folder, which ends with its process.
func (s store) lock(ctx context.Context, job string) (unlock func(), err error) {
	if err := s.make(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	file := flock.New(s.path("lock"))
	switch locked, err := file.TryLockContext(ctx, lockPatience/20); {
	case locked:
		return func() { file.Close() }, nil
	case errors.Is(err, context.DeadlineExceeded):
		return nil, busyError{job}
	default:
		return nil, err
	}
}

func (s store) isLocked() bool {
	file := flock.New(s.path("lock"), flock.SetFlag(os.O_RDONLY))
	defer file.Close()
	free, err := file.TryRLock()
	return err == nil && !free
}
