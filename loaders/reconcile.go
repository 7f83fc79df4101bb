package loaders

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/expr"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/loaders/internal/mirror"
)

// reconcile refuses a target that would mix ids, and catches up from its database. The
// task is nil if the rows join no others.
func (r *run) reconcile(ctx context.Context, t *target, k *task) error {
	if err := t.join(k); err != nil {
		return err
	}
	for _, u := range t.uses {
		if err := r.reconcileUse(ctx, t, u); err != nil {
			return err
		}
	}
	return nil
}

// foreseeIDs makes those of reconcile's checks that need no catching up, for a plan.
func (r *run) foreseeIDs(ctx context.Context, t *target, index int) error {
	if t.config.Table == "" {
		for _, u := range t.uses {
			if r.homeOf(t, u) != "" {
				continue // that table's target is checked
			}
			if err := r.reconcileUse(ctx, t, u); err != nil {
				return err
			}
		}
		return nil
	}
	k := r.previewed[index]
	if err := t.join(k); k == nil || err != nil {
		return err
	}
	for _, u := range t.uses {
		local, err := r.dictionary(u.summary.Name)
		if err == nil {
			u.mirror, err = r.mirrorOf(t, t.config.Table, local)
		}
		if err == nil {
			_, err = u.mirror.Agree(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// join takes in what the columns of a target's table hold already.
func (t *target) join(k *task) error {
	if k == nil || k.load == nil {
		return nil
	}
	held := k.table.Numberings(k.load)
	for _, output := range t.plan.Outputs {
		switch n, known := held[strings.ToLower(output.Name)]; {
		case known && n.Dictionary != output.Dictionary:
			return ledger.Refuse(fmt.Errorf("cannot load %s: its column %q holds %s, and the job gives %s, so users would be counted twice or taken for others. "+
				"Use another table, or rebuild this one with --overwrite all", t.config.Table, output.Name, idsOf(n.Dictionary), idsOf(output.Dictionary)))
		case n.Dictionary != "":
			if err := t.useOf(n.Dictionary).include(n); err != nil {
				return err
			}
		}
	}
	return nil
}

func idsOf(dictionary string) string {
	if dictionary == "" {
		return "numbers that no dictionary gave"
	}
	return "the ids of dictionary " + dictionary
}

func (r *run) reconcileUse(ctx context.Context, t *target, u *dictionaryUse) error {
	needsHead := u.calls || u.vouches
	if mark, ok := r.settled[u.summary.Name]; ok {
		if u.reach(mark); t.config.Table == "" {
			return nil // whoever settled it has checked the input
		}
		u.marks, needsHead = append(u.marks, mark), false
	}
	if t.config.Table == "" && !needsHead && len(slices.Compact(slices.Clone(u.marks))) <= 1 {
		return nil
	}
	local, err := r.dictionary(u.summary.Name)
	if err != nil {
		return err
	}
	if home := r.homeOf(t, u); home != "" {
		if u.mirror, err = r.mirrorOf(t, home, local); err != nil {
			return err
		}
		if u.summary.Table = u.mirror.Table().String(); !needsHead {
			if held, err := u.mirror.Holds(ctx, u.marks); held || err != nil {
				u.mirror = nil
				return err
			}
		}
		if err := u.pull(ctx); err != nil {
			return err
		}
	}
	s, err := local.Open()
	if err != nil {
		return err
	}
	defer s.Close()
	if err := checkMarks(s, u.marks); err != nil {
		return err
	}
	if u.vouches && !u.calls && s.Head().Keys == 0 {
		return fmt.Errorf("numbered_by names dictionary %s, which has no keys", local.Name())
	}
	if needsHead {
		u.reach(s.Head().Mark)
	}
	return nil
}

func checkMarks(s *dictionary.Snapshot, marks []dictionary.Mark) error {
	switch err := s.Contains(marks...); {
	case errors.Is(err, dictionary.ErrBehind):
		return ledger.Refuse(fmt.Errorf("%w. The input or the table holds ids that the state folder does not know, so they may be another dictionary's. "+
			"Name the folder that gave them with --state-dir, or catch up with doris-etl dict sync", err))
	case errors.Is(err, dictionary.ErrDiverged):
		return ledger.Refuse(fmt.Errorf("%w. The input or the table holds ids from another dictionary of that name, which stand for other keys; "+
			"build those rows again from their source", err))
	default:
		return err
	}
}

// homeOf returns the table beside which a target's dictionary is kept, if any. An output goes
// by the job's tables, since its ids must be theirs even when they have nothing to load.
func (r *run) homeOf(t *target, u *dictionaryUse) (table string) {
	if t.config.Table != "" {
		return t.config.Table
	}
	for _, other := range r.job.Targets {
		if other.Table != "" && (table == "" || other.Table < table) && expr.NamesDictionary(u.summary.Name, other.AllColumns(), r.job.Where, other.Where) {
			table = other.Table
		}
	}
	return table
}

func (r *run) mirrorOf(t *target, home string, local *dictionary.Dictionary) (*mirror.Mirror, error) {
	table, err := connector.ParseTableName(home)
	if err != nil {
		return nil, configs.Invalid(err)
	}
	if len(r.job.Doris.MySQL) == 0 {
		return nil, configs.Invalid(fmt.Errorf("dictionary %s is kept beside %s, which needs a frontend's MySQL address too, such as --mysql fe:9030", local.Name(), table))
	}
	if t.client == nil {
		if t.client, err = r.job.Doris.Connect(); err != nil {
			return nil, err
		}
	}
	return mirror.New(t.client, table.Database, local), nil
}

func (u *dictionaryUse) pull(ctx context.Context) error {
	keys, err := u.mirror.Pull(ctx)
	u.summary.CaughtUp += keys
	return err
}

// publish readies a table for a target's rows, once all their ids are given: its database
// gets the dictionaries, and the run that will load it says which column has whose ids.
func (r *run) publish(ctx context.Context, t *target, k *task) error {
	for _, u := range t.uses {
		if u.mirror != nil && !r.readOnly {
			if err := u.mirror.Push(ctx); err != nil {
				return err
			}
		}
	}
	if k == nil || k.load == nil {
		return nil
	}
	k.load.Run.Numberings = map[string]column.Numbering{}
	for _, output := range t.plan.Outputs {
		if name := strings.ToLower(output.Name); output.Dictionary != "" {
			k.load.Run.Numberings[name] = *t.numberingOf(output.Dictionary)
		} else if output.Type.IsSketch() {
			k.load.Run.Numberings[name] = column.Numbering{}
		}
	}
	return nil
}
