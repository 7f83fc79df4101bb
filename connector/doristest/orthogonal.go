package doristest

import (
	"errors"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// A formula combines the unions of the rows that have each key.
type formula func(unions []value) *bitmap

// bindTagged binds intersect_count and the orthogonal counts. Each sees a row as
// its bitmap, its tablet, and whether it has each of the wanted keys.
func (s scope) bindTagged(e *expr, args []operand) (aggregate, error) {
	var wanted []operand
	combine := func(unions []value) *bitmap { return foldBitmaps(roaring64.And, unions) }
	switch name := strings.TrimPrefix(e.name, "orthogonal_bitmap_"); {
	case len(args) == 0 || args[0].typ != bitmapType:
	case name == "union_count" && len(args) == 1:
		args = append(args, constant(booleanType, truth(true)))
		wanted = args[1:]
	case name == "intersect_count" && len(args) > 2:
		wanted = args[2:]
	case name == "expr_calculate_count" && len(args) == 3 && e.args[2].kind == exprLiteral && args[2].typ == stringType:
		f := formulaParser{rest: e.args[2].value.(string)}
		if combine = f.chain(0); f.rest != "" || f.failed {
			return aggregate{}, errors.New("the bitmap expression is not well formed")
		}
		args[1], wanted = args[1].as(stringType), f.keys
	}
	if wanted == nil {
		return aggregate{}, signatureError(e.name, args)
	}
	operands := []operand{args[0], constant(stringType, "")}
	var err error
	if e.name != "intersect_count" {
		if operands[1], err = s.bind(&expr{kind: exprColumn, name: tabletColumn}); err != nil {
			return aggregate{}, unsupported("%s anywhere but in the select list of a query on one table", e.name)
		}
	}
	for _, w := range wanted {
		match, err := comparison("=", args[1], w)
		if err != nil {
			return aggregate{}, err
		}
		operands = append(operands, match)
	}
	input := operand{eval: func(row []value) (value, error) { return evalAll(operands, row) }}
	count := func(rows [][]value) uint64 {
		unions := make([]value, len(wanted))
		for i := range unions {
			var parts []value
			for _, row := range rows {
				if isTrue(row[2+i]) {
					parts = append(parts, row[0])
				}
			}
			unions[i] = uniteBitmaps(parts)
		}
		return combine(unions).GetCardinality()
	}
	// Doris counts in each tablet and adds the counts up.
	return aggregate{input, bigIntType, func(values []value) value {
		rows := present[[]value](values)
		tablets, _ := groupRows([]operand{slot(stringType, 1)}, rows) // a slot cannot fail
		var total uint64
		for _, rows := range tablets.rows {
			total += count(rows)
		}
		if len(tablets.rows) > 1 && total != count(rows) {
			s.session.cluster.violations.addf("%s miscounts, as an id is in more than one bucket or partition", e.name)
		}
		return integer(total)
	}}, nil
}

// A formulaParser reads keys joined by & | ^ and -, all of one precedence, with
// parentheses. A backslash makes the next character part of a key.
type formulaParser struct {
	rest   string
	keys   []operand
	failed bool
}

func (f *formulaParser) chain(depth int) formula {
	left := f.term(depth)
	for f.rest != "" && !f.failed {
		at := strings.IndexByte("&|^-", f.rest[0])
		if at < 0 {
			break
		}
		f.rest = f.rest[1:]
		op, a, b := []func(a, b *bitmap) *bitmap{roaring64.And, roaring64.Or, roaring64.Xor, roaring64.AndNot}[at], left, f.term(depth)
		left = func(unions []value) *bitmap { return op(a(unions), b(unions)) }
	}
	return left
}

func (f *formulaParser) term(depth int) formula {
	skipSpace := func() { f.rest = strings.TrimLeft(f.rest, " \t") }
	skipSpace()
	defer skipSpace()
	if rest, nested := strings.CutPrefix(f.rest, "("); nested && depth < maxDepth {
		f.rest = rest
		inner := f.chain(depth + 1)
		f.rest, nested = strings.CutPrefix(f.rest, ")")
		f.failed = f.failed || !nested
		return inner
	}
	var key []byte
	for ; f.rest != "" && !strings.ContainsAny(f.rest[:1], "&|^-() \t"); f.rest = f.rest[1:] {
		if f.rest[0] == '\\' && len(f.rest) > 1 {
			f.rest = f.rest[1:]
		}
		key = append(key, f.rest[0])
	}
	at := len(f.keys)
	f.keys, f.failed = append(f.keys, constant(stringType, string(key))), f.failed || key == nil || at > maxTerms
	return func(unions []value) *bitmap { return unions[at].(*bitmap) }
}
