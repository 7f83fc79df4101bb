package storage

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/doris-etl/doris-etl/configs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, store *Store, path string, content []byte) Entry {
	t.Helper()
	draft := must(store.Create(t.Context(), path))
	defer draft.Abort()
	must(draft.Write(content))
	if err := draft.Commit(); err != nil {
		t.Fatal(err)
	}
	return must(store.Stat(t.Context(), path))
}

func TestFingerprintsFollowContentAndStampsAnyChange(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("files have no stamp here")
	}
	store, path := New(configs.S3{}, ""), filepath.Join(t.TempDir(), "file")
	settled := func() uint64 {
		e := Entry{Resolved: path}
		if err := e.follow(time.Now().Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
		return e.Stamp()
	}
	first := write(t, store, path, []byte("one"))
	fingerprint, stamp := must(first.Fingerprint()), settled()
	if stamp == 0 || settled() != stamp {
		t.Error("a file that is left alone does not keep a stamp")
	}
	if fresh := (Entry{Resolved: path}); fresh.follow(first.info.ModTime()) != nil || fresh.Stamp() != 0 {
		t.Error("a file that was just written has a stamp")
	}

	// In place, at the same size and with its time put back, until the clock has ticked.
	for deadline := time.Now().Add(2 * coarsestTime); settled() == stamp; {
		if err := errors.Join(os.WriteFile(path, []byte("two"), 0o666), os.Chtimes(path, time.Time{}, first.info.ModTime())); err != nil || time.Now().After(deadline) {
			t.Fatalf("the stamp stayed the same: %v", err)
		}
	}
	if changed := must(store.Stat(t.Context(), path)); must(changed.Fingerprint()) == fingerprint {
		t.Error("other content has the same fingerprint")
	}
	if again := write(t, store, path, []byte("one")); must(again.Fingerprint()) != fingerprint {
		t.Error("the same content has another fingerprint")
	}
}

func TestAReplacedFileIsNotRead(t *testing.T) {
	store, path := New(configs.S3{}, ""), filepath.Join(t.TempDir(), "file")
	found := write(t, store, path, []byte("one"))
	write(t, store, path, []byte("two"))
	_, openErr := found.Open(t.Context())
	if _, err := found.Fingerprint(); !errors.Is(err, ErrChanged) || !errors.Is(openErr, ErrChanged) {
		t.Errorf("%v; %v", openErr, err)
	}
}

func TestDotDotGoesUpFromWhereALinkLeads(t *testing.T) {
	store, dir := New(configs.S3{}, ""), t.TempDir()
	want := write(t, store, filepath.Join(dir, "releases", "file"), nil)
	write(t, store, filepath.Join(dir, "releases", "5", "other"), nil)
	if err := os.Symlink(filepath.Join("releases", "5"), filepath.Join(dir, "current")); err != nil {
		t.Skip(err)
	}
	t.Chdir(filepath.Join(dir, "current"))
	if got := must(store.Stat(t.Context(), "../file")); got.Resolved != want.Resolved {
		t.Errorf("got %s, want %s", got.Resolved, want.Resolved)
	}
}
