// Package ledger remembers which files have gone into a table, so that none goes
// in twice.
//
// A table's ledger is a chain of numbered steps, each of which holds the state
// of a run. It is kept in a file under the state folder and, where it can be, in
// Doris, as a [Chain]. A process acts only on a step that it has recorded, and
// can record a step only if it has read all before it. So a second process that
// records one takes over, and the first stops at its next.
//
// docs/exactly-once.md has the protocol and the stored formats.
package ledger

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Ledger is a table's history, held for writing. It is not safe for concurrent use.
type Ledger struct {
	*History
	unlock    func() error
	owner     string
	addresses []string
	strangers []Place
	namesakes []string
	chain     *Chain // nil if the ledger is only in the folder
	broken    error  // why it is not known whether the last step was recorded
}

// Lock opens the ledger of a table in the cluster that has the given addresses.
// It fails with [ErrLocked] while another process, or this one, holds it.
func Lock(stateDir, table string, addresses []string) (*Ledger, error) {
	l, err := find(stateDir, table, addresses)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(l.journal.path), 0o700); err != nil {
		return nil, fmt.Errorf("making the state folder (--state-dir chooses it): %w", err)
	}
	if l.unlock, err = lock(l.journal.path, table); err != nil {
		return nil, err
	}
	return l.open(table, l.journal.open(true))
}

// Preview is like [Lock], but takes no lock and gives a copy, which leaves no trace
// in the state folder or in Doris. It is for planning, and records no step.
func Preview(stateDir, table string, addresses []string) (*Ledger, error) {
	l, err := find(stateDir, table, addresses)
	if err != nil {
		return nil, err
	}
	l.unlock, l.broken = func() error { return nil }, errPreview
	return l.open(table, l.journal.openCopy())
}

var errPreview = errors.New("a preview of a ledger records nothing")

// find reads the ledger that has been reached by one of the addresses, or names a new one.
func find(stateDir, table string, addresses []string) (*Ledger, error) {
	l := &Ledger{owner: rand.Text(), addresses: addresses}
	folded := strings.ToLower(table)
	stem := fmt.Sprintf("%.64s-%s-", unsafeInName.ReplaceAllString(folded, "_"), digest(folded))
	histories, err := readMatching(stateDir, stem+"*")
	for _, h := range histories {
		known := slices.ContainsFunc(addresses, func(a string) bool { return slices.Contains(h.Addresses, a) })
		switch {
		case h.Table != table:
			if known && len(h.Runs) > 0 {
				l.namesakes = append(l.namesakes, h.Table)
			}
		case known && (l.History == nil || h.outranks(l.History)):
			l.History = h
		case !known && len(h.Runs) > 0:
			l.strangers = append(l.strangers, h.Place)
		}
	}
	if l.History == nil {
		l.History = newHistory(filepath.Join(stateDir, folderName, stem+digest(table+" "+strings.Join(addresses, " "))+extension))
	}
	return l, err
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.]+`)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// outranks chooses between two ledgers that turn out to be of one cluster.
func (h *History) outranks(other *History) bool {
	if mine, its := h.Shared && len(h.Runs) > 0, other.Shared && len(other.Runs) > 0; mine != its {
		return mine
	}
	return len(h.Runs) > len(other.Runs)
}

// open goes on from the opening of the journal, which has ended with err.
func (l *Ledger) open(table string, err error) (*Ledger, error) {
	if err == nil {
		err = l.catchUp()
	}
	if err == nil {
		err = l.journal.trim()
	}
	if err == nil && l.Table == "" {
		err = l.note(note{Place: &Place{Table: table, Addresses: l.addresses}}, nil)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Close lets go of the ledger.
func (l *Ledger) Close() {
	l.journal.close()
	_ = l.unlock() // the lock ends with the process at the latest
}

// CheckCluster fails if this ledger is new, and the state folder has another one
// for a table of the same name that may be the same table. If the ledger is about
// to be shared, one that is too is no worry: Doris will tell.
func (l *Ledger) CheckCluster(sharing bool) error {
	for _, other := range l.strangers {
		if len(l.Runs) == 0 && (!sharing || !other.Shared) {
			return refusef("it was loaded through %s, and none of those addresses is given now. "+
				"If this is the same cluster, give one of them too, once; if it is another, give it a --state-dir of its own",
				strings.Join(other.Addresses, ", "))
		}
	}
	return nil
}

// Namesakes returns the cluster's tables that have runs in the state folder, and whose
// names differ from this one's only in case.
func (l *Ledger) Namesakes() []string { return l.namesakes }

// Attach must come before the first step. It brings the ledger and its chain in
// Doris up to each other. Without a chain the ledger is kept only in the folder.
func (l *Ledger) Attach(ctx context.Context, chain *Chain) error {
	if l.chain = chain; chain != nil {
		if err := l.exchange(ctx); err != nil {
			return err
		}
	}
	addresses := slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Addresses, l.addresses))))
	place := Place{l.Table, addresses, l.Shared || chain != nil}
	if place.Shared == l.Shared && len(addresses) == len(l.Addresses) {
		return nil
	}
	return l.note(note{Place: &place}, nil)
}

func (l *Ledger) exchange(ctx context.Context) error {
	there, err := l.chain.Read(ctx, max(l.head.Number, 1))
	switch {
	case err != nil:
		return err
	case l.head.Number == 0:
		return l.write(false, there...)
	case len(there) == 0:
		return l.publish(ctx)
	case there[0].Owner != l.head.Owner:
		return l.diverged()
	}
	return l.write(false, there[1:]...)
}

// publish gives Doris the steps that it lacks: those from before there was a
// MySQL address, or all if its copy was dropped.
func (l *Ledger) publish(ctx context.Context) error {
	there, err := l.chain.Read(ctx, 1)
	if err != nil {
		return err
	}
	var missing []Step
	agree := true
	err = l.journal.scan(0, func(step Step, _ int64) error {
		if step.Number > int64(len(there)) {
			missing = append(missing, Step{step.Number, step.Owner, slices.Clone(step.Body)})
		} else if step.Number > 0 && there[step.Number-1].Owner != step.Owner {
			agree = false
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !agree:
		return l.diverged()
	case errors.Is(l.broken, errPreview):
		return nil
	}
	return l.chain.Claim(ctx, missing...)
}

func (l *Ledger) diverged() error {
	return refusef("its ledger in Doris and the one in %s tell different histories. If this is another cluster, give it a --state-dir of its own. "+
		"Otherwise check the table, and delete that file to go by Doris's", l.journal.path)
}

// Begin records the first step of a run, and gives the run its number.
func (l *Ledger) Begin(ctx context.Context, run *Run, files []File) error {
	run.Number, run.State, run.Started, run.Under = int64(len(l.Runs))+1, Open, now(), under(files)
	return l.record(ctx, run, files)
}

// Record records a later step of the last run. It fails with [ErrLocked] if
// another machine has taken over. After any failure no more can be recorded.
func (l *Ledger) Record(ctx context.Context, run *Run) error { return l.record(ctx, run, nil) }

func (l *Ledger) record(ctx context.Context, run *Run, files []File) error {
	if l.broken != nil {
		return l.broken
	}
	run.Updated = now()
	body, err := joinBody(run.Number, run, files)
	step := Step{l.head.Number + 1, l.owner, body}
	if err == nil && run.Pending != nil && run.Pending.Lease > 0 && l.sender != l.owner {
		err = l.note(note{Sender: l.owner}, nil)
	}
	if err == nil && l.chain != nil {
		err = l.chain.Claim(ctx, step)
	}
	if err == nil {
		// Doris gives back a step that the file loses, and a run's first allows nothing to be committed.
		err = l.write(l.chain == nil && run.Number <= int64(len(l.Runs)), step)
	}
	l.broken = err
	return err
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Identity tells this ledger from one that took its place after it was lost, if
// it is kept in Doris.
func (l *Ledger) Identity() string {
	if l.chain == nil {
		return ""
	}
	return l.chain.prefix
}

// SenderHasEnded reports whether the process that recorded the last step is known to have
// ended, because it held the lock that this one has now.
func (l *Ledger) SenderHasEnded() bool { return l.chain == nil || l.head.Owner == l.sender }

// NextWitness returns the label that the next step will finish, if it takes one.
func (l *Ledger) NextWitness() string {
	if l.chain == nil {
		return ""
	}
	return l.chain.label(l.head.Number + 1)
}

// Vouches reports whether Doris still remembers a witness, and so every label
// that has finished since.
func (l *Ledger) Vouches(ctx context.Context, witness string) (bool, error) {
	if l.chain == nil {
		return false, nil
	}
	return l.chain.remembers(ctx, witness)
}

// NextGeneration returns the first generation that no run has used with a label.
func (h *History) NextGeneration(label string) (generation int) {
	for _, run := range h.Runs {
		if run.Label == label {
			generation = run.Generation + 1
		}
	}
	return generation
}

// FilesOf returns the files that a run loads.
func (l *Ledger) FilesOf(run *Run) (files []File, err error) {
	err = l.eachFile(new(fileDecoder), l.Runs[run.Number-1].files, func(f File) {
		if !f.Gone {
			files = append(files, f)
		}
	})
	return files, err
}

// Conclude notes how a target's attempt has ended, for the status, if that is news.
func (l *Ledger) Conclude(key Key, failure error) error {
	text := Brief(failure)
	if l.Failures[key].Error == text {
		return nil
	}
	return l.note(note{Failure: &Failure{key, text, now()}}, nil)
}

// Brief returns as much of an error's text as the ledger keeps.
func Brief(err error) string {
	const most = 1000
	if err == nil {
		return ""
	}
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), most)], "?")
}

func (l *Ledger) note(n note, files []File) error {
	body, err := joinBody(0, n, files)
	if err != nil {
		return err
	}
	return l.write(n.Place != nil && len(l.Runs) > 0, Step{Owner: "-", Body: body})
}

func (l *Ledger) write(durable bool, steps ...Step) error {
	if durable && len(l.Runs) <= 1 {
		if err := l.journal.syncName(); err != nil {
			return err
		}
	}
	if err := l.journal.append(durable, steps...); err != nil {
		return err
	}
	return l.catchUp()
}

// ErrRefused is wrapped by the errors that say why a load would make a table
// wrong. Trying again does not help.
var ErrRefused = errors.New("refused")

type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrRefused }

// Refuse marks an error as an [ErrRefused].
func Refuse(err error) error { return refusal{err} }

func refusef(format string, args ...any) error { return Refuse(fmt.Errorf(format, args...)) }
