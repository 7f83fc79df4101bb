package group

import (
	"bytes"
	"math"

	"github.com/doris-etl/doris-etl/internal/column"
)

// wordExtremes is min or max of words. It ranks them as unsigned numbers, in
// such a way that the greatest rank wins.
type wordExtremes struct {
	plain[extreme]
	flip      uint64
	magnitude uint64 // the bits that count backwards in a negative value
	present   present
}

type extreme struct{ rank, seen uint64 }

func (e extreme) Plus(other extreme) extreme {
	return extreme{max(e.rank, other.rank), e.seen | other.seen}
}

func newWordExtremes(t column.Type, greatest bool) *wordExtremes {
	w := new(wordExtremes)
	if t.Kind != column.Uint64 {
		w.flip = 1 << 63
	}
	if t.IsFloat() {
		w.magnitude = math.MaxInt64
	}
	if !greatest {
		w.flip = ^w.flip
	}
	return w
}

// unfold makes floats order as signed integers do. It is its own inverse.
func unfold(word, magnitude uint64) uint64 { return word ^ uint64(int64(word)>>63)&magnitude }

// add stores only a new best, so that rows of one group do not wait for each other.
func (w *wordExtremes) add(groups []uint32, arg *column.Vector) {
	groups, words := w.present.rows(groups, arg.Bits(), arg.Nulls)
	states, flip, magnitude := w.states, w.flip, w.magnitude
	for i, word := range words[:len(groups)] {
		if s, rank := &states[groups[i]], unfold(word, magnitude)^flip; rank > s.rank || s.seen == 0 {
			*s = extreme{rank, 1}
		}
	}
}

func (w *wordExtremes) finish(group uint32, out *column.Vector) error {
	if s := w.states[group]; s.seen == 0 {
		out.AppendNull()
	} else {
		out.AppendWord(int64(unfold(s.rank^w.flip, w.magnitude)))
	}
	return nil
}

func newByteExtremes(t column.Type, greatest bool) *folds {
	compare, wins := bytes.Compare, -1
	if t.Kind == column.Decimal {
		compare = func(a, b []byte) int { return column.ReadInt128(a).Compare(column.ReadInt128(b)) }
	}
	if greatest {
		wins = 1
	}
	return &folds{fold: func(best, value []byte) ([]byte, bool) { return value, compare(value, best) == wins }}
}
