package loaders

import (
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/loaders/internal/mirror"
)

// dictionaryUse is what a target has to do with one dictionary: it calls dict_id, or
// its input or its table holds ids from there. Two dictionaries can have one name, so
// all these must be shown to have one history.
type dictionaryUse struct {
	// marks are those of the input and the table. Once checked, the latest stands for them all.
	marks  []dictionary.Mark
	latest dictionary.Mark
	// calls and vouches say that the columns name it, in dict_id and in numbered_by.
	calls, vouches bool
	// numbering is what the outputs record. Files read it when they end.
	numbering column.Numbering
	mirror    *mirror.Mirror // nil unless a database keeps the dictionary, and may lack some ids
	summary   DictionarySummary
}

// DictionarySummary says what a run did with a dictionary.
type DictionarySummary struct {
	Name string `json:"name"`
	// Mark is the step, with its digest, up to which ids were used.
	Mark string `json:"mark"`
	// Keys are in the dictionary. Of those, the run gave ids to Added, and copied CaughtUp from Doris.
	Keys     uint64 `json:"keys,omitempty"`
	Added    uint64 `json:"added_keys"`
	CaughtUp uint64 `json:"caught_up_keys,omitempty"`
	// Table holds it in Doris.
	Table string `json:"table,omitempty"`
}

func (r *run) dictionary(name string) (*dictionary.Dictionary, error) {
	state, err := r.job.State()
	if err != nil {
		return nil, err
	}
	d, err := dictionary.New(state, name, dictionary.Resources{Budget: r.budget, Workers: r.workers, TempDir: r.job.TempDir})
	return d, configs.Invalid(err)
}

func (t *target) useOf(name string) *dictionaryUse {
	at := slices.IndexFunc(t.uses, func(u *dictionaryUse) bool { return u.numbering.Dictionary == name })
	if at < 0 {
		at, t.uses = len(t.uses), append(t.uses, &dictionaryUse{numbering: column.Numbering{Dictionary: name}, summary: DictionarySummary{Name: name}})
	}
	return t.uses[at]
}

// findUses notes the dictionaries of a target's plan.
func (t *target) findUses() error {
	for _, call := range t.plan.IDCalls {
		t.useOf(call.Dictionary).calls = true
	}
	for _, name := range t.plan.Vouched {
		t.useOf(name).vouches = true
	}
	for _, n := range t.plan.Numberings {
		if err := t.useOf(n.Dictionary).include(n); err != nil {
			return err
		}
	}
	for _, u := range t.uses {
		if _, err := dictionary.CleanName(u.summary.Name); err != nil {
			return configs.Invalid(err)
		}
	}
	return nil
}

func (u *dictionaryUse) include(n column.Numbering) error {
	for _, text := range n.Marks {
		mark, err := dictionary.ParseMark(text)
		if err != nil {
			return fmt.Errorf("the record of dictionary %s is damaged: %w", n.Dictionary, err)
		}
		u.marks = append(u.marks, mark)
		u.reach(mark)
	}
	return nil
}

// reach has the outputs record a mark, unless they have a later one.
func (u *dictionaryUse) reach(mark dictionary.Mark) {
	if mark.Number >= u.latest.Number {
		u.latest, u.numbering.Marks, u.summary.Mark = mark, []string{mark.String()}, mark.String()
	}
}

// numberingOf returns nil for no dictionary.
func (t *target) numberingOf(name string) *column.Numbering {
	if name == "" {
		return nil
	}
	return &t.useOf(name).numbering
}
