package doristest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (p *parser) describe() statement {
	name, all := p.tableName(), p.accept("all")
	return func(s *session) (out outcome, err error) {
		_, t, err := s.table(name)
		if err != nil {
			return out, err
		}
		out.Columns = strings.Fields("Field Type Null Key Default Extra")
		if all {
			out.Columns = strings.Fields("IndexName IndexKeysType Field Type InternalType Null Key Default Extra Visible DefineExpr WhereClause")
		}
		index, model := t.name, string(t.model)
		for i, c := range t.columns {
			typ, internal := c.typ.String(), c.typ.internal()
			if s.cluster.version.major < 3 && !c.typ.isSketch() {
				typ, internal = strings.ToUpper(typ), strings.ToUpper(internal)
			}
			null, key := yesNo(c.nullable), strconv.FormatBool(i < t.keys)
			row := []any{c.name, typ, null, key, c.shownDefault(), c.aggregation}
			if all {
				row = []any{index, model, c.name, typ, internal, null, key, c.shownDefault(), c.aggregation, "true", "", ""}
				index, model = "", ""
			}
			out.Rows = append(out.Rows, row)
		}
		return out, nil
	}
}

func yesNo(b bool) string {
	if b {
		return "Yes"
	}
	return "No"
}

func (c *column) shownDefault() any {
	switch {
	case c.typ.isSketch():
		return "\x00"
	case c.fallback == nil:
		return nil
	}
	return c.typ.format(c.fallback)
}

// internal returns the type as DESC ALL shows it under InternalType.
func (t dataType) internal() string {
	switch t.kind {
	case kindDate:
		return "datev2"
	case kindDateTime:
		return fmt.Sprintf("datetimev2(%d)", t.scale)
	case kindDecimal:
		return fmt.Sprintf("decimalv3(%d,%d)", t.size, t.scale)
	}
	return t.String()
}

// primitive returns the type as the _schema endpoint shows it.
func (t dataType) primitive() string {
	switch {
	case t.isTime():
		return strings.ToUpper(string(t.kind)) + "V2"
	case t.kind == kindString:
		return "STRING"
	case t.kind != kindDecimal:
		return strings.ToUpper(string(t.kind))
	case t.size <= 9:
		return "DECIMAL32"
	case t.size <= 18:
		return "DECIMAL64"
	}
	return "DECIMAL128"
}

func (p *parser) fromDatabase() string {
	if p.acceptOne("from", "in") == "" {
		return ""
	}
	return p.name()
}

func (p *parser) showTables() statement {
	from := p.fromDatabase()
	return func(s *session) (out outcome, err error) {
		name := cmp.Or(from, s.db)
		db, err := s.cluster.database(name)
		if err != nil {
			return out, err
		}
		out.Columns = []string{"Tables_in_" + name}
		for _, table := range slices.Sorted(maps.Keys(db.tables)) {
			out.Rows = append(out.Rows, []any{table})
		}
		return out, nil
	}
}

func (p *parser) showTransaction() statement {
	from := p.fromDatabase()
	var label string
	var id int
	p.expect("where")
	byID := p.accept("id =")
	if byID {
		id = p.count()
	} else {
		p.expect("label =")
		label = p.text()
	}
	return func(s *session) (out outcome, err error) {
		db, err := s.cluster.database(cmp.Or(from, s.db))
		if err != nil {
			return out, err
		}
		t := db.labels[label]
		if byID {
			if t, _ = s.cluster.txnByID(db, int64(id)); t == nil {
				return out, fmt.Errorf("transaction with id %d does not exist", id)
			}
		} else if t == nil {
			return out, fmt.Errorf("transaction with label %s does not exist", label)
		}
		out.Columns = strings.Fields("TransactionId Label Coordinator TransactionStatus LoadJobSourceType PrepareTime " +
			"PreCommitTime CommitTime PublishTime FinishTime Reason ErrorReplicasCount ListenerId TimeoutMs ErrMsg")
		out.Rows = [][]any{t.shown()}
		return out, nil
	}
}

// shown returns the row of SHOW TRANSACTION. Every stage that was reached shows
// the time at which the transaction began.
func (t *txn) shown() []any {
	when := func(reached bool) any {
		if !reached {
			return nil
		}
		return t.began.UTC().Format(time.DateTime)
	}
	coordinator, source, timeout := "BE: 127.0.0.1", "BACKEND_STREAMING", "259200000"
	if t.Transport == Insert {
		coordinator, source, timeout = "FE: 127.0.0.1", "INSERT_STREAMING", "14400000"
	}
	committed := t.State == Committed || t.State == Visible
	return []any{
		strconv.FormatInt(t.TxnID, 10), t.Label, coordinator, string(t.State), source,
		when(true), when(t.TwoPhase && (committed || t.State == Precommitted)), when(committed),
		when(t.State == Visible), when(t.State == Visible || t.State == Aborted),
		t.reason, "0", "-1", timeout, "",
	}
}
