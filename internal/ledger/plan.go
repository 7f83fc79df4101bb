package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Plan is what a run is to load.
type Plan struct {
	// Indexes are those of the input's files that it reads. With none there is nothing to do.
	Indexes []int
	// Files are what its first step lists: those, and any that they take the place of.
	Files []File
}

// Plan decides which files a run loads, and completes the run with what follows
// from that. The last run must have ended. An [ErrRefused] says why an append
// would make the table wrong.
func (l *Ledger) Plan(ctx context.Context, run *Run, in *Input, table Table) (Plan, error) {
	p := &planner{Ledger: l, ctx: ctx, run: run, in: in, survey: l.survey(table, run.Key), loaded: map[string]receipt{}}
	run.Emptied = p.emptied > int64(len(l.Runs))
	if err := p.recall(); err != nil {
		return Plan{}, err
	}
	choose := p.newFiles
	if run.Overwrite != "" || run.Reload {
		choose = p.allFiles
	}
	plan, err := choose()
	run.Files = len(plan.Indexes)
	return plan, err
}

type planner struct {
	*Ledger
	*survey
	ctx     context.Context
	run     *Run
	in      *Input
	decoder fileDecoder
	loaded  map[string]receipt // by path
}

// receipt says which run last loaded a file.
type receipt struct {
	File
	run *Run
	// foreign says that it was an overwrite, or of a longer or shorter period, with other
	// columns or another filter.
	foreign bool
}

// bears reports whether what an earlier run loaded counts as loaded for this one.
// An overwrite's files count for every target, since it is the last word on its
// scope.
func (p *planner) bears(earlier *Run) bool {
	if !earlier.landed() || apart(earlier, p.run) {
		return false
	}
	if earlier.Number < p.replaced && p.Runs[p.replaced-1].SameTarget(p.run.Key) {
		return false
	}
	return earlier.SameTarget(p.run.Key) || earlier.Overwrite != "" || p.run.Overwrite != ""
}

// recall reads the lists of the runs that can have loaded files from where the
// input is, and finds the fingerprints of the input's files.
func (p *planner) recall() error {
	searched := p.in.searched()
	lastOfScope := map[string]*Run{}
	for _, earlier := range p.Runs {
		if earlier.Overwrite != "" && earlier.State == Done {
			lastOfScope[earlier.Overwrite] = earlier
		}
	}
	for _, earlier := range p.Runs {
		if !overlap(earlier.Under, searched) || !p.bears(earlier) {
			continue
		}
		superseded := earlier.Overwrite != "" && lastOfScope[earlier.Overwrite] != earlier
		foreign := (earlier.Overwrite != "" || inOtherPeriods(earlier, p.run)) && !earlier.Definition.Same(p.run.Definition)
		// A filter may be all that kept an overwrite within its scope, and the rows of a lost file outside it.
		retires := !foreign || earlier.Whole || earlier.Definition.sameFilter(p.run.Definition)
		err := p.eachFile(&p.decoder, earlier.files, func(f File) {
			p.in.recognize(f)
			switch before, ok := p.loaded[f.Path]; {
			case f.Gone && retires:
				delete(p.loaded, f.Path)
			case f.Gone, superseded, foreign && ok && before.sameContent(f) && before.run.Number >= p.replaced:
			default:
				p.loaded[f.Path] = receipt{f, earlier, foreign}
			}
		})
		if err != nil {
			return err
		}
	}
	return p.identify(searched)
}

// identify hashes the files whose stamps are not known, and notes the stamps of
// those that were only touched, so that the next run need not hash them.
func (p *planner) identify(searched string) error {
	for _, list := range p.stamps {
		if overlap(list.under, searched) {
			if err := p.eachFile(&p.decoder, list.files, p.in.recognize); err != nil {
				return err
			}
		}
	}
	hashed, err := p.in.identify(p.ctx)
	var touched []File
	for _, i := range hashed {
		if f := p.in.Files[i]; f.Stamp != 0 && p.loaded[f.Path].sameContent(f) {
			touched = append(touched, f)
		}
	}
	if err != nil || len(touched) == 0 {
		return err
	}
	return p.note(note{Stamps: new(under(touched))}, touched)
}

func (p *planner) planOf(indexes []int) Plan {
	plan := Plan{Indexes: indexes}
	for _, i := range indexes {
		plan.Files = append(plan.Files, p.in.Files[i])
	}
	return plan
}

// allFiles plans an overwrite or a reload.
func (p *planner) allFiles() (Plan, error) {
	if repeated, err := p.repeatsOverwrite(); repeated || err != nil {
		return Plan{}, err
	}
	if err := p.checkListing(); err != nil {
		return Plan{}, err
	}
	indexes := make([]int, len(p.in.Files))
	for i := range indexes {
		indexes[i] = i
	}
	plan := p.planOf(indexes)
	lost, err := p.lostNear(p.in.neighbourhood(indexes))
	for _, f := range lost {
		// The rows of any other are still in the table, and what replaces it is yet to come.
		if p.run.Whole || p.in.Covers != nil && p.in.Covers(f.Path) {
			plan.Files = append(plan.Files, f)
		}
	}
	return plan, err
}

// repeatsOverwrite reports whether the run would do just what an earlier one did.
// A period is done again only for its own sake: doing it for what later runs have
// written there would take their rows away.
func (p *planner) repeatsOverwrite() (bool, error) {
	for _, earlier := range slices.Backward(p.Runs) {
		if p.run.Reload || earlier.State != Done || earlier.Key != p.run.Key || earlier.Overwrite != p.run.Overwrite {
			continue
		}
		if earlier.Files != len(p.in.Files) || !earlier.Definition.Same(p.run.Definition) ||
			p.loss(earlier) != "" || p.run.Period == "" && !p.untouched(earlier) {
			return false, nil
		}
		files, err := p.FilesOf(earlier)
		if err != nil {
			return false, err
		}
		missing, err := p.in.Missing(p.ctx, files)
		return missing == "", err
	}
	return false, nil
}

// lostNear returns the loaded files that are gone from a neighbourhood, in order.
func (p *planner) lostNear(near *neighbourhood) ([]File, error) {
	if p.in.RemovedOnceLoaded {
		return nil, nil
	}
	var unlisted []File
	for path := range maps.Keys(p.loaded) {
		if _, listed := p.in.find(path); !listed && near.neighbour(path) != "" {
			unlisted = append(unlisted, File{Path: path})
		}
	}
	slices.SortFunc(unlisted, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return p.in.lost(p.ctx, unlisted)
}

// newFiles plans an append.
func (p *planner) newFiles() (Plan, error) {
	if err := p.checkTarget(); err != nil {
		return Plan{}, err
	}
	var indexes []int
	var checked *Run
	for i, f := range p.in.Files {
		switch r, ok := p.loaded[f.Path]; {
		case !ok:
			indexes = append(indexes, i)
		case !r.sameContent(f):
			return Plan{}, refusef("%s has changed since %s loaded it. %s", f.Path, r.run, cannotTakeBack)
		case r.run != checked:
			if err := p.checkReceipt(r); err != nil {
				return Plan{}, err
			}
			checked = r.run
		}
	}
	if len(indexes) == 0 {
		return Plan{}, nil
	}
	plan := p.planOf(indexes)
	if err := p.checkRewritten(indexes); err != nil {
		return Plan{}, err
	}
	return plan, p.checkMoved(plan.Files)
}

// String names a run in a message.
func (r *Run) String() string {
	return fmt.Sprintf("run %d (%s)", r.Number, r.Started.Format("2006-01-02 15:04 MST"))
}
