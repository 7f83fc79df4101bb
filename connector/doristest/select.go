package doristest

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
)

type selectStatement struct {
	items   []selectItem // nil for *
	from    tableName
	where   *expr
	groupBy []*expr
	orderBy []ordering
	limit   int
}

type selectItem struct {
	*expr
	title string
}

type ordering struct {
	*expr
	descending bool
}

func (p *parser) selectStatement() *selectStatement {
	q := &selectStatement{limit: math.MaxInt, where: &expr{typ: booleanType, value: truth(true)}}
	if !p.accept("*") {
		q.items = list(p, p.selectItem)
	}
	if p.accept("from") {
		q.from = p.tableName()
		if p.accept("where") {
			q.where = p.expr()
		}
		if p.accept("group by") {
			q.groupBy = list(p, p.expr)
		}
	} else if q.items == nil {
		p.expected("FROM")
	}
	if p.accept("order by") {
		q.orderBy = list(p, func() ordering { return ordering{p.expr(), p.acceptOne("asc", "desc") == "desc"} })
	}
	if p.accept("limit") {
		q.limit = p.count()
	}
	return q
}

func (p *parser) selectItem() selectItem {
	start := p.tok.start
	item := selectItem{expr: p.expr()}
	switch {
	case p.accept("as") || p.atName():
		item.title = p.name()
	case item.kind == exprColumn:
		item.title = item.name
	case p.err == nil:
		item.title = p.src[start:p.last]
	}
	return item
}

func (q *selectStatement) run(s *session) (out outcome, err error) {
	from := &table{schema: &schema{}, rows: [][]value{nil}}
	if q.from.table != "" {
		if _, from, err = s.table(q.from); err != nil {
			return out, err
		}
	}
	if q.items == nil {
		for _, c := range from.columns {
			q.items = append(q.items, selectItem{&expr{kind: exprColumn, name: c.name}, c.name})
		}
	}
	// The sort keys are computed as further columns, and cut off at the end.
	var exprs []*expr
	for _, item := range q.items {
		exprs = append(exprs, item.expr)
		out.Columns = append(out.Columns, item.title)
	}
	for _, o := range q.orderBy {
		exprs = append(exprs, q.dereference(o.expr))
	}

	names := scope{s, func(e *expr) (operand, error) {
		if at := from.find(e.name); e.kind == exprColumn && at >= 0 {
			return slot(from.columns[at].typ, at), nil
		}
		return operand{}, nil
	}}
	rows, err := filter(names, q.where, from.rows)
	if err != nil {
		return out, err
	}
	var outputs []operand
	if q.groupBy != nil || slices.ContainsFunc(exprs, hasAggregate) {
		for i, key := range q.groupBy {
			if from.find(key.name) < 0 {
				q.groupBy[i] = q.dereference(key)
			}
		}
		outputs, rows, err = group(names, q.groupBy, exprs, rows)
	} else {
		outputs, err = names.bindAll(exprs)
	}
	if err != nil {
		return out, err
	}
	if slices.ContainsFunc(outputs[len(q.items):], isSketch) {
		return out, errSketchKey
	}
	for i, row := range rows {
		if rows[i], err = evalAll(outputs, row); err != nil {
			return out, err
		}
	}
	slices.SortStableFunc(rows, q.compareRows)

	for _, o := range outputs[:len(q.items)] {
		out.types = append(out.types, o.typ)
	}
	for _, row := range rows[:min(len(rows), q.limit)] {
		for i, t := range out.types {
			if row[i], err = s.cell(row[i], t); err != nil {
				return out, err
			}
		}
		out.Rows = append(out.Rows, row[:len(q.items)])
	}
	return out, nil
}

var errSketchKey = errors.New("hll and bitmap columns must be used with specific functions, and don't support filter, group by or order by")

func isSketch(o operand) bool { return o.typ.isSketch() }

func hasAggregate(e *expr) bool { return isAggregate(e) || slices.ContainsFunc(e.args, hasAggregate) }

// dereference resolves an alias or a position in the select list.
func (q *selectStatement) dereference(e *expr) *expr {
	for i, item := range q.items {
		if e.kind == exprColumn && strings.EqualFold(e.name, item.title) ||
			e.kind == exprLiteral && e.typ == bigIntType && e.value.(*big.Rat).Cmp(integer(i+1)) == 0 {
			return item.expr
		}
	}
	return e
}

func (q *selectStatement) compareRows(a, b []value) int {
	for i, o := range q.orderBy {
		order := compare(a[len(q.items)+i], b[len(q.items)+i])
		if o.descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func filter(names scope, condition *expr, rows [][]value) ([][]value, error) {
	test, err := names.bind(call("and", condition))
	if err != nil {
		return nil, err
	}
	var kept [][]value
	for _, row := range rows {
		v, err := test.eval(row)
		if err != nil {
			return nil, err
		}
		if isTrue(v) {
			kept = append(kept, row)
		}
	}
	return kept, nil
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
	inputs := slices.Clone(keys)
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
		args, err := names.bindAll(e.args)
		if err != nil {
			return operand{}, err
		}
		a, err := bindAggregate(e.name, args)
		aggregates, inputs = append(aggregates, a), append(inputs, a.input)
		return slot(a.result, len(inputs)-1), err
	}}.bindAll(exprs)
	if err != nil {
		return nil, nil, err
	}

	positions := map[string]int{}
	var gathered [][][]value // by group, then by aggregate
	find := func(key []value) int {
		text := keyOf(key)
		if _, ok := positions[text]; !ok {
			positions[text] = len(groups)
			groups, gathered = append(groups, key), append(gathered, make([][]value, len(aggregates)))
		}
		return positions[text]
	}
	if len(keys) == 0 {
		find(nil) // the one group exists even without rows
	}
	for _, row := range rows {
		values, err := evalAll(inputs, row)
		if err != nil {
			return nil, nil, err
		}
		at := find(values[:len(keys)])
		for i, v := range values[len(keys):] {
			gathered[at][i] = append(gathered[at][i], v)
		}
	}
	for at := range groups {
		for i, a := range aggregates {
			groups[at] = append(groups[at], a.reduce(gathered[at][i]))
		}
	}
	return outputs, groups, nil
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
	case *hll:
		return string(v.encode()), nil
	}
	return t.format(v), nil
}
