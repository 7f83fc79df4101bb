package source

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
)

const (
	// A sample is spread over many parts, but each costs a page and a dictionary for
	// every column, however few of its rows are read.
	usualSampledParts = 128
	leastSampledParts = 8
	sampledChunks     = 1024 // parts times columns
	// Rows with many columns, with lists or with long values make a sample shorter.
	valuesPerRow = 6
	listValues   = 10
	bytesPerRow  = 16
)

// Stretches is how many stretches a sampled part is read in: its first quarter, its
// second quarter and its second half. Each doubles what has been read.
const Stretches = 3

// Sample is the first rows of some row groups or stripes, which chance has picked.
// Neither format can seek to later rows.
type Sample struct {
	// Rows are those that it stands for.
	Rows int64
	// Parts are in random order, so the first few are a sample too.
	Parts []SampledPart
}

// SampledPart is the first Taken of a part's Rows.
type SampledPart struct {
	Taken, Rows int64
	group       *group
}

// Sample picks up to about so many rows of the wanted files, and the same ones each
// time. The dataset can then be sampled again, but not read.
func (d *Dataset) Sample(rows int64, wanted func(*File) bool) (*Sample, error) {
	s, random, ranks := new(Sample), rand.New(rand.NewPCG(1, 2)), map[*group]float64{}
	var groups []*group
	for _, g := range d.groups {
		if g.member.unread = 0; wanted(g.member.File) {
			groups, s.Rows = append(groups, g), s.Rows+g.rows
			ranks[g] = random.ExpFloat64() / float64(g.rows) // a large part is the likelier to come first
		}
	}
	if len(groups) == 0 {
		return s, nil
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(ranks[a], ranks[b]) })
	weight, err := d.rowWeight(groups[0])
	if err != nil {
		return nil, err
	}
	budget, chosen := float64(rows)/weight, 0.0
	enough := min(max(sampledChunks/max(len(d.columns), 1), leastSampledParts), usualSampledParts)
	for i, g := range groups {
		if i >= enough && chosen >= budget || i == sampledChunks {
			break
		}
		s.Parts, chosen = append(s.Parts, SampledPart{Rows: g.rows, group: g}), chosen+float64(g.rows)
		g.member.unread++
	}
	share := min(budget/chosen, 1)
	for i, p := range s.Parts {
		s.Parts[i].Taken = int64(math.Ceil(share * float64(p.Rows)))
	}
	return s, nil
}

// rowWeight returns how many usual rows take as long to read as one of a group's.
func (d *Dataset) rowWeight(g *group) (float64, error) {
	file, err := d.acquire(g.member)
	if err != nil {
		return 0, err
	}
	var values, bytes float64
	for _, f := range d.columns {
		values += 1 + listValues*float64(column.BoolWord(f.List))
	}
	for _, extent := range file.Forecast(g.index, g.member.schema.scanned) {
		bytes += float64(min(max(extent.Length, 0), g.member.Size))
	}
	return max(1, values/valuesPerRow, bytes/float64(g.rows)/bytesPerRow), nil
}

var errSampled = errors.New("the sample has its rows")

// ReadSample passes the batches of a sampled part to use, each with the number of its
// stretch. Nothing is fetched ahead, as most of the part is not wanted.
func (r *Reader) ReadSample(ctx context.Context, p SampledPart, use func(b *column.Batch, stretch int) error) error {
	m := p.group.member
	file, err := r.dataset.acquire(m)
	if err != nil {
		return err
	}
	defer r.dataset.release(m)
	r.path, r.row = m.Path, p.group.firstRow
	var rest cursor
	var piece column.Batch
	g, stretch := &group{member: m, index: p.group.index, file: file, fields: m.schema.scanned}, 0
	err = readWhole(ctx, part{group: g}, func(stored *column.Batch) error {
		for rest.reset(stored); rest.left > 0; {
			wanted := p.group.firstRow + p.Taken>>(Stretches-1-stretch) - r.row
			if wanted == 0 {
				stretch++
				continue
			}
			piece.Rows = int(min(wanted, int64(rest.left)))
			piece.Columns = rest.take(piece.Columns[:0], piece.Rows)
			err := r.assemble(g, &piece)
			if err == nil {
				err = use(&r.batch, stretch)
			}
			if err != nil {
				return r.Place(err)
			}
			if r.row += int64(piece.Rows); r.row == p.group.firstRow+p.Taken {
				return errSampled
			}
		}
		return nil
	})
	if errors.Is(err, errSampled) {
		return nil
	}
	return err
}
