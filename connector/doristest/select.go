package doristest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

type selectStatement struct {
	distinct      bool
	items         []selectItem
	from          fromClause
	where, having *expr
	groupBy       []*expr
	orderBy       []ordering
	offset, limit int
}

type selectItem struct {
	*expr // nil for *
	title string
}

type ordering struct {
	*expr
	descending bool
}

func (p *parser) selectStatement() *selectStatement {
	q := &selectStatement{distinct: p.accept("distinct"), limit: math.MaxInt, where: trueLiteral(), having: trueLiteral()}
	q.items = list(p, p.selectItem)
	q.from = func(*session, bool) (*relation, error) { return &relation{rows: [][]value{nil}}, nil }
	if p.accept("from") {
		q.from = p.from()
	}
	if p.accept("where") {
		q.where = p.expr()
	}
	if p.accept("group by") {
		q.groupBy = list(p, p.expr)
	}
	if p.accept("having") {
		q.having = p.expr()
	}
	if p.accept("order by") {
		q.orderBy = list(p, func() ordering { return ordering{p.expr(), p.acceptOne("asc", "desc") == "desc"} })
	}
	if p.accept("limit") {
		if q.limit = p.count(); p.accept("offset") {
			q.offset = p.count()
		} else if p.accept(",") {
			q.offset, q.limit = q.limit, p.count()
		}
	}
	return q
}

func (p *parser) selectItem() selectItem {
	if p.accept("*") {
		return selectItem{}
	}
	start := p.tok.start
	e := p.expr()
	if e.kind == exprColumn {
		return selectItem{e, p.alias(e.name)}
	}
	return selectItem{e, p.alias(p.src[start:max(start, p.last)])}
}

func (q *selectStatement) run(s *session) (out outcome, err error) {
	r, err := q.evaluate(s)
	if err != nil {
		return out, err
	}
	for name, applies := range map[string]bool{"sql_select_limit": true, "default_order_by_limit": q.orderBy != nil} {
		if limit, err := strconv.Atoi(s.setting(name)); err == nil && applies && q.limit == math.MaxInt && limit >= 0 && limit < len(r.rows) {
			r.rows = r.rows[:limit]
		}
	}
	for _, f := range r.fields {
		out.Columns, out.types = append(out.Columns, f.name), append(out.types, f.typ)
	}
	for _, row := range r.rows {
		for i, t := range out.types {
			if row[i], err = s.cell(row[i], t); err != nil {
				return out, err
			}
		}
	}
	out.Rows = r.rows
	return out, nil
}

// evaluate returns rows that are the caller's own.
func (q *selectStatement) evaluate(s *session) (*relation, error) {
	orthogonal := func(e *expr) bool { return e.kind == exprCall && strings.HasPrefix(e.name, "orthogonal_") }
	in, err := q.from(s, slices.ContainsFunc(q.items, func(item selectItem) bool { return item.expr != nil && item.contains(orthogonal) }))
	if err != nil {
		return nil, err
	}
	names := in.scope(s)
	where, err := names.bind(call("and", q.where))
	if err == nil {
		err = in.keep(where)
	}
	if err != nil {
		return nil, err
	}

	// HAVING and the sort keys are computed as further columns, and cut off at the end.
	items := q.expandStars(in)
	if items == nil {
		return nil, errors.New("SELECT * needs a FROM clause")
	}
	var exprs []*expr
	for _, item := range items {
		exprs = append(exprs, item.expr)
	}
	for _, o := range q.orderBy {
		exprs = append(exprs, dereference(o.expr, items))
	}
	exprs = append(exprs, call("and", substitute(q.having, items)))

	var outputs []operand
	if q.groupBy != nil || slices.ContainsFunc(exprs, func(e *expr) bool { return e.contains(isAggregate) }) {
		keys := slices.Clone(q.groupBy)
		for i, key := range keys {
			if found, _ := names.resolve(key); found.eval == nil {
				keys[i] = dereference(key, items)
			}
		}
		outputs, in.rows, err = group(names, keys, exprs, in.rows)
	} else {
		outputs, err = names.bindAll(exprs)
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(outputs[len(items):], isSketch) || q.distinct && slices.ContainsFunc(outputs, isSketch) {
		return nil, errSketchKey
	}
	out := &relation{}
	for i, item := range items {
		out.fields = append(out.fields, field{name: item.title, typ: outputs[i].typ})
	}
	out.rows, err = q.project(in.rows, outputs, len(items))
	return out, err
}

// project computes, orders and limits the rows of the result.
func (q *selectStatement) project(in [][]value, outputs []operand, width int) ([][]value, error) {
	var rows [][]value
	seen := map[string]bool{}
	for _, row := range in {
		row, err := evalAll(outputs, row)
		if err != nil {
			return nil, err
		}
		if !isTrue(row[len(row)-1]) {
			continue
		}
		if q.distinct {
			key := string(appendKey(nil, row[:width]))
			if seen[key] {
				continue
			}
			seen[key] = true
		}
		rows = append(rows, row)
	}
	if q.orderBy != nil {
		slices.SortFunc(rows, func(a, b []value) int { return q.compareRows(a[width:], b[width:]) })
	}
	rows = rows[min(len(rows), q.offset):]
	rows = rows[:min(len(rows), q.limit)]
	for i := range rows {
		rows[i] = rows[i][:width]
	}
	return rows, nil
}

func (q *selectStatement) expandStars(in *relation) (items []selectItem) {
	for _, item := range q.items {
		if item.expr != nil {
			items = append(items, item)
			continue
		}
		for _, f := range in.fields {
			items = append(items, selectItem{&expr{kind: exprColumn, table: f.table, name: f.name}, f.name})
		}
	}
	return items
}

var errSketchKey = errors.New("hll and bitmap columns must be used with specific functions, and don't support filter, group by or order by")

func isSketch(o operand) bool { return o.typ.isSketch() }

// dereference resolves an alias or a position in the select list.
func dereference(e *expr, items []selectItem) *expr {
	for i, item := range items {
		if e.kind == exprColumn && e.table == "" && strings.EqualFold(e.name, item.title) ||
			e.kind == exprLiteral && e.typ == bigIntType && e.value == integer(i+1) {
			return item.expr
		}
	}
	return e
}

// substitute resolves the aliases in a HAVING clause. Inside an aggregate, names
// are those of the input.
func substitute(e *expr, items []selectItem) *expr {
	if e.kind == exprColumn {
		return dereference(e, items)
	}
	out := *e
	if !isAggregate(e) {
		out.args = make([]*expr, len(e.args))
		for i, arg := range e.args {
			out.args[i] = substitute(arg, items)
		}
	}
	return &out
}

func (q *selectStatement) compareRows(a, b []value) int {
	for i, o := range q.orderBy {
		order := compare(a[i], b[i])
		if o.descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// A grouping is rows gathered by key, in order of first appearance.
type grouping struct {
	positions map[string]int
	keys      [][]value
	rows      [][][]value
}

func groupRows(keys []operand, rows [][]value) (*grouping, error) {
	g := &grouping{positions: map[string]int{}}
	var text []byte
	for _, row := range rows {
		key, err := evalAll(keys, row)
		if err != nil {
			return nil, err
		}
		text = appendKey(text[:0], key)
		at, ok := g.positions[string(text)]
		if !ok {
			at, g.positions[string(text)] = len(g.keys), len(g.keys)
			g.keys, g.rows = append(g.keys, key), append(g.rows, nil)
		}
		g.rows[at] = append(g.rows[at], row)
	}
	return g, nil
}

func (g *grouping) find(key []value) [][]value {
	if at, ok := g.positions[string(appendKey(nil, key))]; ok {
		return g.rows[at]
	}
	return nil
}

// group returns one row for each group, holding its keys and then its
// aggregates, and exprs bound to such rows.
func group(names scope, keyExprs, exprs []*expr, rows [][]value) (outputs []operand, groups [][]value, err error) {
	keys, err := names.bindAll(keyExprs)
	if err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(keys, isSketch) {
		return nil, nil, errSketchKey
	}
	var aggregates []aggregate
	outputs, err = scope{names.session, func(e *expr) (operand, error) {
		if at := slices.IndexFunc(keyExprs, e.equal); at >= 0 {
			return slot(keys[at].typ, at), nil
		}
		if e.kind == exprColumn {
			return operand{}, fmt.Errorf("%s must appear in the GROUP BY clause or be used in an aggregate function", e.name)
		}
		if !isAggregate(e) {
			return operand{}, nil
		}
		a, err := names.bindAggregate(e)
		aggregates = append(aggregates, a)
		return slot(a.result, len(keys)+len(aggregates)-1), err
	}}.bindAll(exprs)
	if err != nil {
		return nil, nil, err
	}
	g, err := groupRows(keys, rows)
	if err != nil {
		return nil, nil, err
	}
	if len(keys)+len(rows) == 0 { // the one group exists even without rows
		g.keys, g.rows = make([][]value, 1), make([][][]value, 1)
	}
	for at, members := range g.rows {
		values := make([]value, len(members))
		for _, a := range aggregates {
			for i, row := range members {
				if values[i], err = a.input.eval(row); err != nil {
					return nil, nil, err
				}
			}
			g.keys[at] = append(g.keys[at], a.reduce(values))
		}
	}
	return outputs, g.keys, nil
}

// cell returns a value as the client sees it.
func (s *session) cell(v value, t dataType) (any, error) {
	if v == nil || t.isSketch() && s.setting("return_object_data_as_binary") != "true" {
		return nil, nil
	}
	switch v := v.(type) {
	case *bitmap:
		data, err := encodeBitmap(v, s.cluster.version)
		return string(data), err
	case float64:
		if s.cluster.version >= v4_0 && !math.IsInf(v, 0) { // too few digits to tell every value apart
			return strconv.FormatFloat(v, 'g', map[kind]int{kindFloat: 7, kindDouble: 16}[t.kind], 64), nil
		}
	case *hll:
		return string(padHLL(v.encode())), nil
	}
	return t.format(v), nil
}
