package doris

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// guard has an encoder refuse the rows that are outside the scope. That cannot be
// left to Doris: where partitions are automatic, it would put them in new, live ones.
func (s *scope) guard(encode sink.Encoder) sink.Encoder {
	g := newGuard(s)
	return func(b *column.Batch) (*column.Batch, error) {
		s.rows.Add(int64(b.Rows))
		for row := 0; row < b.Rows && len(s.keys) > 0; row++ {
			if (row == 0 || !g.repeats(b, row)) && !g.admits(b, row) {
				return nil, g.outside()
			}
		}
		return encode(b)
	}
}

type guard struct {
	*scope
	kinds []keyKind
	// ranges are in order. A member of a list has no upper end.
	ranges [][2][]bound
	row    []bound
	texts  [][]byte // that the row is spelt from
}

func newGuard(s *scope) *guard {
	g := &guard{scope: s, row: make([]bound, len(s.keys)), texts: make([][]byte, len(s.keys))}
	for _, key := range s.keys {
		g.kinds = append(g.kinds, kindOf(key.Type))
	}
	for _, p := range s.partitions {
		if p.Upper != nil {
			g.ranges = append(g.ranges, [2][]bound{g.bounds(p.Lower), g.bounds(p.Upper)})
		}
		for _, member := range p.Members {
			g.ranges = append(g.ranges, [2][]bound{g.bounds(member)})
		}
	}
	slices.SortFunc(g.ranges, func(a, b [2][]bound) int { return g.compare(a[0], b[0]) })
	return g
}

// keyKind is how a partition column's values are ordered.
type keyKind uint8

const (
	textKey keyKind = iota
	numberKey
	timeKey
)

func kindOf(t connector.Type) keyKind {
	switch {
	case strings.HasPrefix(t.Name, "DATE"):
		return timeKey
	case strings.HasSuffix(t.Name, "INT") || t.Name == "BOOLEAN":
		return numberKey
	}
	return textKey
}

// bound is a value of a partition column, or an end of the order.
type bound struct {
	rank int    // -1 for NULL, 1 for MAXVALUE
	text []byte // in one spelling
}

// spell drops the zeros that a value can have or lack at its end, as in 5.00 and
// 2026-03-01 00:00:00. The texts of times are then still in the order of the times.
func (k keyKind) spell(text []byte) []byte {
	switch {
	case k == timeKey:
		return bytes.TrimRight(text, "0:. ")
	case k == numberKey && bytes.EqualFold(text, []byte("true")):
		return []byte("1")
	case k == numberKey && bytes.EqualFold(text, []byte("false")):
		return []byte("0")
	case k == numberKey:
		text, _, _ = bytes.Cut(text, []byte("."))
	}
	return text
}

func (k keyKind) compare(a, b bound) int {
	if a.rank != 0 || b.rank != 0 || k != numberKey {
		return cmp.Or(a.rank-b.rank, bytes.Compare(a.text, b.text))
	}
	sign := func(n bound) int {
		if bytes.HasPrefix(n.text, []byte("-")) {
			return -1
		}
		return 1
	}
	return cmp.Or(sign(a)-sign(b), sign(a)*cmp.Or(len(a.text)-len(b.text), bytes.Compare(a.text, b.text)))
}

func (g *guard) compare(a, b []bound) int {
	for i := range min(len(a), len(b)) {
		if order := g.kinds[i].compare(a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

func (g *guard) bounds(key connector.Key) []bound {
	bounds := make([]bound, min(len(key), len(g.kinds)))
	for i := range bounds {
		switch key[i] {
		case connector.Null:
			bounds[i].rank = -1
		case connector.MaxValue:
			bounds[i].rank = 1
		default:
			bounds[i].text = g.kinds[i].spell([]byte(key[i]))
		}
	}
	return bounds
}

// repeats reports whether a row certainly has the key of the one before.
func (g *guard) repeats(b *column.Batch, row int) bool {
	for _, source := range g.sources {
		switch v := b.Columns[source]; {
		case v.IsNull(row) || v.IsNull(row-1) || v.Type.Kind == column.Decimal:
			return false
		case v.Type.IsBytes() && !bytes.Equal(v.Bytes(row), v.Bytes(row-1)):
			return false
		case !v.Type.IsBytes() && v.Bits()[row] != v.Bits()[row-1]:
			return false
		}
	}
	return true
}

func (g *guard) admits(b *column.Batch, row int) bool {
	for i, source := range g.sources {
		if v := b.Columns[source]; v.IsNull(row) {
			g.row[i] = bound{rank: -1}
		} else {
			g.texts[i] = v.AppendText(g.texts[i][:0], row)
			g.row[i] = bound{text: g.kinds[i].spell(g.texts[i])}
		}
	}
	i, isStart := slices.BinarySearchFunc(g.ranges, g.row, func(r [2][]bound, row []bound) int { return g.compare(r[0], row) })
	return isStart || i > 0 && g.ranges[i-1][1] != nil && g.compare(g.row, g.ranges[i-1][1]) < 0
}

// outside is the error for the row that was last looked at.
func (g *guard) outside() error {
	var values []string
	for i, key := range g.keys {
		value := connector.Null
		if g.row[i].rank == 0 {
			value = literal(key, string(g.texts[i]))
		}
		values = append(values, key.Name+" = "+value)
	}
	return fmt.Errorf("a row with %s is outside the overwrite's scope, %s. To drop such rows, add --where %q",
		strings.Join(values, ", "), g.text, g.condition)
}

// conditionOf returns the filter that keeps a partition's rows. A range goes by its first column.
func (s *scope) conditionOf(p connector.Partition) string {
	var alternatives []string
	for _, member := range p.Members {
		var equalities []string
		for i, value := range member[:min(len(member), len(s.keys))] {
			if value == connector.Null {
				equalities = append(equalities, s.terms[i]+" IS NULL")
			} else {
				equalities = append(equalities, s.terms[i]+" = "+literal(s.keys[i], value))
			}
		}
		alternatives = append(alternatives, strings.Join(equalities, " AND "))
	}
	if key := s.keys[0]; p.Upper != nil {
		var limits []string
		if p.Lower[0] != connector.Null {
			limits = append(limits, s.terms[0]+" >= "+literal(key, p.Lower[0]))
		}
		if p.Upper[0] != connector.MaxValue {
			limits = append(limits, s.terms[0]+" < "+literal(key, p.Upper[0]))
		}
		return strings.Join(limits, " AND ")
	}
	return strings.Join(alternatives, " OR ")
}

func literal(c *connector.Column, value string) string {
	if kindOf(c.Type) == numberKey {
		return value
	}
	return "'" + strings.NewReplacer("'", "''", `\`, `\\`).Replace(value) + "'"
}
