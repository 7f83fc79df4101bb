package source

import (
	"context"
	"slices"
)

// Narrow returns a dataset with the same parts that reads only some of the columns.
// The others keep their places in its batches, and are NULL. So the input can be read
// in several passes, each with its own columns. Divide must have been called.
func (d *Dataset) Narrow(ctx context.Context, columns []int) *Dataset {
	n := &Dataset{listing: d.listing, options: d.options, rows: d.rows, columns: d.columns, sparer: d.sparer}
	n.ctx, n.cancel = context.WithCancelCause(ctx)
	if d.ahead != nil {
		n.ahead = newLookahead(n.ctx, d.options)
	}
	schemas, members := map[*schema]*schema{}, map[*member]*member{}
	for _, s := range d.schemas {
		schemas[s] = s.narrow(columns)
	}
	for _, m := range d.members {
		members[m] = &member{File: m.File, schema: schemas[m.schema]}
		n.members = append(n.members, members[m])
	}
	for i, g := range d.groups {
		twin := &group{member: members[g.member], index: g.index, order: i, firstRow: g.firstRow, rows: g.rows}
		if twin.member.unread++; g.shared != nil {
			twin.shared = d.newSharedScan(twin, g.shared.sliceRows)
		}
		n.groups = append(n.groups, twin)
	}
	for _, p := range d.parts {
		n.parts = append(n.parts, part{n.groups[p.order], p.slice})
	}
	return n
}

func (s *schema) narrow(columns []int) *schema {
	n := &schema{columns: slices.Repeat([]origin{nowhere}, len(s.columns))}
	for _, i := range columns {
		n.columns[i] = s.columns[i]
	}
	for _, from := range n.columns {
		if from.field >= 0 {
			n.scanned = append(n.scanned, from.field)
		}
	}
	return n
}
