package ledger

import (
	"fmt"
	"slices"
)

const (
	cannotTakeBack = "Loaded rows cannot be taken back: replace them with --overwrite, or add to them on purpose with --reload"
	loadAgain      = "Use --reload to load the input again, or --overwrite"
)

// checkTarget refuses a target that was edited, or whose last rows have vanished.
func (p *planner) checkTarget() error {
	var last, standing, filled *Run
	for _, earlier := range p.Runs {
		if !earlier.landed() || !earlier.SameTarget(p.run.Key) {
			continue
		}
		// An overwrite of a part may have had a filter of its own.
		if last = earlier; earlier.Overwrite == "" || earlier.Whole {
			standing = earlier
		}
		if earlier.Loaded.Rows > 0 || earlier.Reload {
			filled = earlier
		}
	}
	if filled != nil && p.loss(filled) != "" {
		return refusef("%s since %s loaded it. %s", p.loss(filled), filled, loadAgain)
	}
	if standing == nil || p.edit(standing) == "" || p.edit(last) == "" {
		return nil
	}
	return refusef("%s loaded it with %s. %s. A second load beside the first needs a --name of its own", standing, p.edit(standing), cannotTakeBack)
}

// edit names what has been edited since an earlier run.
func (p *planner) edit(earlier *Run) string {
	if earlier.Definition.Same(p.run.Definition) {
		return ""
	}
	return earlier.pattern().difference(p.run.pattern())
}

// checkReceipt refuses a file that can be neither skipped nor loaded.
func (p *planner) checkReceipt(r receipt) error {
	switch loss := p.loss(r.run); {
	case loss != "":
		return refusef("%s since %s loaded %s. %s", loss, r.run, r.Path, loadAgain)
	case r.run.Number < p.replaced:
		return refusef("%s overwrote all of it after %s loaded %s. %s", p.Runs[p.replaced-1], r.run, r.Path, loadAgain)
	case r.run.State == Abandoned:
		return refusef("%s was abandoned with a part of %s loaded. %s", r.run, r.Path, cannotTakeBack)
	case r.foreign && r.run.Overwrite == "":
		return refusef("%s loaded %s for %s, so some of that file's rows may be there and some not. %s", r.run, r.Path, r.run.Period, cannotTakeBack)
	case r.foreign:
		return refusef("%s overwrote %s from %s with %s, so some of that file's rows may be there and some not. "+
			"Overwrite that scope again with this load's columns and filter, or add all of the input on purpose with --reload",
			r.run, r.run.Overwrite, r.Path, r.run.Definition.difference(p.run.Definition))
	}
	return nil
}

// checkListing fails an overwrite that would remove the rows of a file that has come, and
// been loaded, since the input was listed. Nothing would load that file again.
func (p *planner) checkListing() error {
	if p.run.Overwrite == "" || p.in.Missed == nil {
		return nil
	}
	for path, r := range p.loaded {
		if _, listed := p.in.find(path); listed {
			continue
		}
		if missed, err := p.in.Missed(p.ctx, path); err != nil {
			return err
		} else if missed {
			return fmt.Errorf("%w: %s loaded %s after the input was listed for this overwrite. Start it again", ErrLocked, r.run, path)
		}
	}
	return nil
}

// checkRewritten refuses new files that may hold the rows of loaded ones that are gone.
func (p *planner) checkRewritten(indexes []int) error {
	near := p.in.neighbourhood(indexes)
	lost, err := p.lostNear(near)
	if err != nil || len(lost) == 0 {
		return err
	}
	path := lost[0].Path
	return refusef("%s is gone since %s loaded it, and %s is new, as after a rerun or a compaction upstream. %s. "+
		"Give that command a folder or a pattern that the lost file was in, and no filter but this load's. If loaded files are simply removed, say so with --removed-once-loaded", path, p.loaded[path].run, near.neighbour(path), cannotTakeBack)
}

// checkMoved refuses new files that were loaded from another folder.
func (p *planner) checkMoved(files []File) error {
	if p.in.RemovedOnceLoaded {
		return nil
	}
	byContent := make(map[uint64][]File, len(files))
	for _, f := range files {
		byContent[f.Fingerprint] = append(byContent[f.Fingerprint], f)
	}
	for _, earlier := range p.Runs {
		if earlier.Period != p.run.Period || earlier.Loaded.Rows == 0 || !p.bears(earlier) {
			continue
		}
		var twins []File
		now := map[string]string{}
		err := p.eachFile(&p.decoder, earlier.files, func(old File) {
			same := byContent[old.Fingerprint]
			if i := slices.IndexFunc(same, func(f File) bool { return movable(f) == movable(old) }); i >= 0 {
				twins, now[old.Path] = append(twins, old), same[i].Path
			}
		})
		if err == nil {
			twins, err = p.in.lost(p.ctx, twins)
		}
		if err != nil {
			return err
		}
		if len(twins) > 0 {
			return refusef("%s loaded %s, which has moved to %s and would count twice. Name only the new files, or use --overwrite, or --reload to load it again on purpose",
				earlier, twins[0].Path, now[twins[0].Path])
		}
	}
	return nil
}
