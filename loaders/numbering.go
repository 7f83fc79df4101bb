package loaders

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/expr"
)

// number finds the ids for every call of dict_id, before any other column is read. A
// pass over the input records the keys, the dictionary numbers them, and their ids
// wait on a tape for each part. So no value holds an id that is not yet durable, here
// and in Doris. One pass is enough unless a call needs another's ids.
func (r *run) number(ctx context.Context) error {
	for pass := 0; slices.ContainsFunc(r.targets, func(t *target) bool { return len(r.callsOf(t, pass)) > 0 }); pass++ {
		if err := r.numberPass(ctx, pass); err != nil {
			return err
		}
	}
	for _, t := range r.targets {
		if k := r.tasks[t]; r.awaitsIDs(t) && k.isAlive() {
			if err := k.absorb(r.publish(k.context(ctx), t, k)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) awaitsIDs(t *target) bool { return len(t.plan.IDCalls) > 0 && r.settled == nil }

func (r *run) callsOf(t *target, pass int) []*expr.IDCall {
	return slices.DeleteFunc(slices.Clone(t.plan.IDCalls), func(c *expr.IDCall) bool { return c.Pass != pass || !r.tasks[t].isAlive() })
}

// passKeys are those that one pass reads for one dictionary.
type passKeys struct {
	*dictionary.Numbering
	dictionary *dictionary.Dictionary
	targets    []*target
}

func (r *run) numberPass(ctx context.Context, pass int) error {
	batches, calls := map[string]*passKeys{}, map[*target][]*expr.IDCall{}
	var inputs []int
	for _, t := range r.targets {
		calls[t] = r.callsOf(t, pass)
		for _, c := range calls[t] {
			if batches[c.Dictionary] == nil {
				d, err := r.dictionary(c.Dictionary)
				if err != nil {
					return err
				}
				batches[c.Dictionary] = &passKeys{Numbering: d.NewNumbering(), dictionary: d}
				r.numberings = append(r.numberings, batches[c.Dictionary].Numbering)
			}
			if b := batches[c.Dictionary]; !slices.Contains(b.targets, t) {
				b.targets = append(b.targets, t)
			}
			t.tapes[c], inputs = make([]dictionary.Tape, r.dataset.Parts()), append(inputs, c.Keys.Inputs()...)
		}
	}
	keys := r.dataset.Narrow(ctx, inputs)
	err := r.readAll(ctx, keys, new(atomic.Int64), func(t *target) feeder {
		var all keyFeeds
		for _, c := range calls[t] {
			all = append(all, &keyFeed{t.onRows(c.Keys), batches[c.Dictionary].Recorder(), t.tapes[c]})
		}
		return all
	})
	if keys.Close(); err != nil {
		return err
	}
	r.progress.begin(Merging, 0)
	for _, name := range slices.Sorted(maps.Keys(batches)) {
		b := batches[name]
		if b.targets = slices.DeleteFunc(b.targets, func(t *target) bool { return !r.tasks[t].isAlive() }); len(b.targets) == 0 {
			continue
		}
		failure := r.findIDs(ctx, b)
		for _, t := range b.targets {
			if err := r.tasks[t].absorb(failure); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) findIDs(ctx context.Context, b *passKeys) error {
	if r.settled == nil && !r.readOnly {
		return b.assign(ctx)
	}
	s, err := b.dictionary.Open()
	if err != nil {
		return err
	}
	defer s.Close()
	if r.readOnly {
		_, err = b.Suppose(ctx, s)
		return err
	}
	if err := s.Contains(r.settled[b.dictionary.Name()]); err != nil {
		return err
	}
	missing, err := b.Find(ctx, s)
	if missing > 0 {
		err = fmt.Errorf("dictionary %s has no ids for %d keys, which were not there when the ids were settled", b.dictionary.Name(), missing)
	}
	return err
}

// assign gives ids to the new keys. If the targets are tables, the first of their
// databases decides between machines that do so at once.
func (b *passKeys) assign(ctx context.Context) error {
	var first *dictionaryUse
	for _, t := range b.targets {
		if u := t.useOf(b.dictionary.Name()); u.mirror != nil && (first == nil || u.summary.Table < first.summary.Table) {
			first = u
		}
	}
	var claim dictionary.Publish
	if first != nil {
		if err := first.pull(ctx); err != nil { // again, since reading the keys took time
			return err
		}
		claim = first.mirror.Claim
	}
	change, err := b.Assign(ctx, claim)
	if err != nil {
		return err
	}
	for _, t := range b.targets {
		u := t.useOf(b.dictionary.Name())
		u.reach(change.After.Mark)
		u.summary.Keys, u.summary.Added = change.After.Keys, u.summary.Added+change.After.Keys-change.Before.Keys
	}
	return nil
}

// dropIDs gives back the memory and the temporary files of the tapes.
func (r *run) dropIDs() {
	for _, n := range r.numberings {
		n.Close()
	}
	r.numberings = nil
}
