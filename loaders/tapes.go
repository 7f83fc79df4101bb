package loaders

import (
	"context"
	"errors"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/expr"
)

// numberedRows evaluates a plan for one worker, with the ids on each part's tapes.
type numberedRows struct {
	evaluate expr.Evaluator
	tapes    map[*expr.IDCall][]dictionary.Tape
	part     int
	players  map[*expr.IDCall]*player
}

type player struct {
	dictionary.Player
	playing bool
}

func (t *target) onRows(plan *expr.Plan) *numberedRows {
	n := &numberedRows{tapes: t.tapes, players: map[*expr.IDCall]*player{}}
	n.evaluate = plan.OnRows(n.ids)
	return n
}

func (n *numberedRows) ids(call *expr.IDCall, rows int) (*column.Vector, error) {
	if n.players[call] == nil {
		n.players[call] = new(player)
	}
	p := n.players[call]
	if !p.playing {
		p.Play(n.tapes[call][n.part])
		p.playing = true
	}
	return p.Next(rows)
}

func (n *numberedRows) endPart() error {
	for _, p := range n.players {
		if p.playing = false; p.Left() > 0 {
			return errors.New("the input has changed since its keys were read")
		}
	}
	return nil
}

// keyFeed records one worker's share of a call's keys.
type keyFeed struct {
	rows     *numberedRows
	recorder *dictionary.Recorder
	tapes    []dictionary.Tape // by part
}

func (f *keyFeed) record(keys *column.Batch) error {
	err := f.recorder.Add(keys.Columns[0])
	if long, ok := errors.AsType[*dictionary.LongKeyError](err); ok {
		return &expr.RowError{Row: long.Row, Err: long}
	}
	return err
}

type keyFeeds []*keyFeed

func (all keyFeeds) add(_ context.Context, part int, b *column.Batch) error {
	for _, f := range all {
		f.rows.part = part
		if err := f.rows.evaluate(b, f.record); err != nil {
			return err
		}
	}
	return nil
}

func (all keyFeeds) endPart(part int) error {
	for _, f := range all {
		f.tapes[part] = f.recorder.Cut()
		if err := f.rows.endPart(); err != nil {
			return err
		}
	}
	return nil
}
