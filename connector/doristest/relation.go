package doristest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// maxRows bounds what a join or a lateral view makes, which can be far more than
// the tables hold.
const maxRows = 1 << 24

// A relation is rows under named columns. Its rows may be a table's own, and
// are not to be changed.
type relation struct {
	fields []field
	rows   [][]value
}

type field struct {
	table, name string
	typ         dataType
}

func (r *relation) slots() []operand {
	operands := make([]operand, len(r.fields))
	for i, f := range r.fields {
		operands[i] = slot(f.typ, i)
	}
	return operands
}

// scope lets expressions name the relation's columns.
func (r *relation) scope(s *session) scope {
	return scope{s, func(e *expr) (found operand, err error) {
		for i, f := range r.fields {
			if e.kind != exprColumn || !strings.EqualFold(e.name, f.name) || e.table != "" && e.table != f.table {
				continue
			}
			if found.eval != nil {
				return found, fmt.Errorf("%s is ambiguous", e.name)
			}
			found = slot(f.typ, i)
		}
		return found, nil
	}}
}

// keep removes the rows for which a condition is not true.
func (r *relation) keep(test operand) (err error) {
	test = test.as(booleanType)
	r.rows = slices.DeleteFunc(r.rows, func(row []value) bool {
		v, failed := test.eval(row)
		err = cmp.Or(err, failed)
		return !isTrue(v)
	})
	return err
}

func (r *relation) add(row []value) error {
	if r.rows = append(r.rows, row); len(r.rows) > maxRows {
		return unsupported("a result of more than %d rows", maxRows)
	}
	return nil
}

// A fromClause computes a relation. With tablets, the rows of a table get a last
// column that says where Doris would store them.
type fromClause func(s *session, tablets bool) (*relation, error)

// tabletColumn is the name of that column, which no statement can spell.
const tabletColumn = ""

func (p *parser) from() fromClause {
	from := p.fromItem()
	for range maxDepth {
		switch kind := p.acceptOne("join", "inner join", "cross join", "left join", "left outer join", "left anti join", "lateral view"); kind {
		case "":
			return from
		case "lateral view":
			from = p.explode(from)
		default:
			from = p.join(from, kind)
		}
	}
	return from
}

func (p *parser) alias(fallback string) string {
	if p.accept("as") || p.atName() {
		return p.name()
	}
	return fallback
}

func (p *parser) fromItem() fromClause {
	if p.accept("( select") {
		defer p.nest()()
		q := p.selectStatement()
		p.expect(")")
		alias := p.alias("")
		if alias == "" {
			p.fail(dorisErrorf("Every derived table must have its own alias"))
		}
		return func(s *session, _ bool) (*relation, error) {
			r, err := q.evaluate(s)
			for i := 0; err == nil && i < len(r.fields); i++ {
				r.fields[i].table = alias
			}
			return r, err
		}
	}
	name, clause := p.tableName(), p.partitionNames()
	alias := p.alias(name.table)
	return func(s *session, tablets bool) (*relation, error) {
		if strings.EqualFold(name.db, "information_schema") {
			return s.cluster.informationSchema(strings.ToLower(name.table), alias)
		}
		_, t, err := s.table(name, "SELECT")
		if err != nil {
			return nil, err
		}
		targets, err := t.resolve(clause, "Partition: {partition} is not exists on table {table}")
		s.checkFresh(t, targets.partitions)
		return t.scan(targets.partitions, alias, tablets), err
	}
}

// followerLag is how long a follower may be behind the master.
const followerLag = time.Second

// checkFresh finds a read that a follower might answer from older rows. This one
// has the newest all the same.
func (s *session) checkFresh(t *table, partitions []*partition) {
	c := s.cluster
	if s.node != nil && s.node != c.master() && !s.enabled("enable_strong_consistency_read") &&
		slices.ContainsFunc(partitions, func(p *partition) bool { return p.lastChange > s.synced && c.now.Sub(p.changed) < followerLag }) {
		c.violations.addf("a follower may not show the latest change to %s: run SYNC or set enable_strong_consistency_read", t.name)
	}
}

func (t *table) scan(partitions []*partition, alias string, tablets bool) *relation {
	r := &relation{}
	for _, c := range t.columns {
		r.fields = append(r.fields, field{alias, c.name, c.typ})
	}
	if tablets {
		r.fields = append(r.fields, field{alias, tabletColumn, stringType})
	}
	for _, p := range partitions {
		for i, row := range p.rows {
			if tablets {
				// Rows share a tablet for certain only if they have the same hash key.
				tablet := []value{p.id}
				if p.buckets > 1 && t.hashedBy == nil {
					tablet = append(tablet, integer(i))
				} else if p.buckets > 1 {
					tablet = append(tablet, pick(row, t.hashedBy)...)
				}
				row = append(slices.Clip(row), string(appendKey(nil, tablet)))
			}
			r.rows = append(r.rows, row)
		}
	}
	return r
}

func (p *parser) join(leftClause fromClause, kind string) fromClause {
	rightClause, on := p.fromItem(), trueLiteral()
	if kind != "cross join" {
		p.expect("on")
		on = p.expr()
	}
	return func(s *session, _ bool) (*relation, error) {
		left, leftErr := leftClause(s, false)
		right, rightErr := rightClause(s, false)
		if err := cmp.Or(leftErr, rightErr); err != nil {
			return nil, err
		}
		out := &relation{fields: slices.Concat(left.fields, right.fields)}
		test, err := out.scope(s).bind(call("and", on))
		if err != nil {
			return nil, err
		}
		leftKeys, rightKeys := joinKeys(on, left.scope(s), right.scope(s))
		index, err := groupRows(rightKeys, right.rows)
		if err != nil {
			return nil, err
		}
		if kind == "left anti join" {
			out.fields = left.fields
		}
		for _, row := range left.rows {
			key, err := evalAll(leftKeys, row)
			if err != nil {
				return nil, err
			}
			matches := &relation{}
			for _, other := range index.find(key) {
				matches.rows = append(matches.rows, slices.Concat(row, other))
			}
			if err := matches.keep(test); err != nil {
				return nil, err
			}
			if len(matches.rows) == 0 && strings.HasPrefix(kind, "left") {
				matches.rows = [][]value{slices.Concat(row, make([]value, len(out.fields)-len(row)))}
			} else if kind == "left anti join" {
				continue
			}
			for _, match := range matches.rows {
				if err := out.add(match); err != nil {
					return nil, err
				}
			}
		}
		return out, nil
	}
}

// joinKeys finds the equalities between the two sides that a condition requires.
func joinKeys(on *expr, left, right scope) (leftKeys, rightKeys []operand) {
	terms := []*expr{on}
	if on.kind == exprCall && on.name == "and" {
		terms = on.args
	}
	for _, e := range terms {
		for i := 0; i < 2 && e.kind == exprCall && (e.name == "=" || e.name == "<=>"); i++ {
			a, leftErr := left.bind(e.args[i])
			b, rightErr := right.bind(e.args[1-i])
			if a, b, err := alike(a, b); cmp.Or(leftErr, rightErr, err) == nil {
				leftKeys, rightKeys = append(leftKeys, a), append(rightKeys, b)
			}
		}
	}
	return leftKeys, rightKeys
}

// explode is LATERAL VIEW explode_bitmap: a row for each member.
func (p *parser) explode(from fromClause) fromClause {
	p.expect("explode_bitmap (")
	argument := p.expr()
	p.expect(")")
	member := field{table: p.name(), typ: bigIntType}
	p.expect("as")
	member.name = p.name()
	return func(s *session, _ bool) (*relation, error) {
		in, err := from(s, false)
		if err != nil {
			return nil, err
		}
		members, err := in.scope(s).bind(argument)
		if err != nil || members.typ != bitmapType {
			return nil, cmp.Or(err, signatureError("explode_bitmap", []operand{members}))
		}
		out := &relation{fields: append(in.fields, member)}
		for _, row := range in.rows {
			v, err := members.eval(row)
			for it := uniteBitmaps([]value{v}).Iterator(); it.HasNext() && err == nil; {
				err = out.add(append(slices.Clip(row), integer(it.Next())))
			}
			if err != nil {
				return nil, err
			}
		}
		return out, nil
	}
}

func (c *Cluster) informationSchema(view, alias string) (*relation, error) {
	r := &relation{}
	titles := "TABLE_SCHEMA TABLE_NAME"
	switch view {
	case "tables":
		titles += " TABLE_TYPE TABLE_COMMENT"
	case "columns":
		titles += " COLUMN_NAME #ORDINAL_POSITION COLUMN_DEFAULT IS_NULLABLE DATA_TYPE COLUMN_KEY EXTRA COLUMN_COMMENT"
	default:
		return nil, unsupported("information_schema.%s", view)
	}
	for title := range strings.FieldsSeq(titles) {
		f := field{alias, title, stringType}
		if name, numeric := strings.CutPrefix(title, "#"); numeric {
			f = field{alias, name, bigIntType}
		}
		r.fields = append(r.fields, f)
	}
	for _, dbName := range slices.Sorted(maps.Keys(c.databases)) {
		tables := c.databases[dbName].tables
		for _, name := range slices.Sorted(maps.Keys(tables)) {
			t := tables[name]
			if view == "tables" {
				r.rows = append(r.rows, []value{dbName, name, "BASE TABLE", t.comment})
				continue
			}
			for i, col := range t.columns {
				typ, key := cmp.Or(map[kind]string{kindLargeInt: "bigint unsigned", kindString: "varchar", kindBoolean: "tinyint"}[col.typ.kind], string(col.typ.kind)), ""
				if i < t.keys {
					key = string(t.model[:3])
				}
				r.rows = append(r.rows, []value{dbName, name, col.name, integer(i + 1), col.defaultText(), strings.ToUpper(yesNo(col.nullable)), typ, key, "", col.comment})
			}
		}
	}
	return r, nil
}
