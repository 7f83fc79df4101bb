package dictionary

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// A claim file names the database that may have a step which the manifest lacks. It
// counts only while that step is the next one.
const claimSuffix = ".claim"

func claimAfter(head Step) string { return fmt.Sprintf("%08d%s", head.Number+1, claimSuffix) }

// Announce is called by a [Publish] before it claims the new step in a database. From then
// on, whatever is killed, only that database can decide who has those ids: until the step is
// stored, or another is copied from there, or [Dictionary.Withdraw] finds that it has none.
// On a snapshot that is stored already it does nothing.
func (s *Snapshot) Announce(database string) error {
	t := s.proposer
	if t == nil {
		return nil
	}
	if err := t.checkClaim(database); err != nil {
		return err
	}
	name := claimAfter(t.state.Head())
	if err := t.writeDraft([]byte(database)); err != nil {
		return err
	}
	return t.install(name)
}

// checkClaim fails if the next step was announced to a database, other than the one given.
func (t *transaction) checkClaim(database string) error {
	head := t.state.Head()
	other, err := t.root.ReadFile(claimAfter(head))
	if errors.Is(err, fs.ErrNotExist) || err == nil && string(other) == database {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("a run ended while it claimed step %d in Doris, so the next ids may be taken; find out with doris-etl dict sync %s --database %s",
		head.Number+1, t.state.dictionary.name, other)
}

// Withdraw frees a step that was announced to a database, if that turns out to lack it.
// It waits for other writers only if there is an announcement.
func (d *Dictionary) Withdraw(ctx context.Context, database string, has func(step uint64) (bool, error)) (err error) {
	defer d.explain(&err)
	entries, _ := os.ReadDir(d.path) // what is not withdrawn stays refused
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasSuffix(e.Name(), claimSuffix) }) {
		return nil
	}
	return d.transact(ctx, func(t *transaction) error {
		head := t.state.Head()
		if announced, err := t.root.ReadFile(claimAfter(head)); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || string(announced) != database {
			return err
		}
		if taken, err := has(head.Number + 1); taken || err != nil {
			return err
		}
		return t.disk.Remove(claimAfter(head))
	})
}
