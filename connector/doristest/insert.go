package doristest

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

type insert struct {
	table   tableName
	label   string
	columns []string // nil for all
	rows    [][]*expr
}

func (p *parser) insert() *insert {
	in := &insert{table: p.tableName()}
	if p.accept("with label") {
		in.label = p.name()
	}
	if p.at("(") {
		in.columns = tuple(p, p.name)
	}
	p.expect("values")
	in.rows = list(p, func() []*expr { return tuple(p, p.expr) })
	return in
}

func (in *insert) run(s *session) (outcome, error) {
	c, name := s.cluster, s.qualify(in.table)
	_, table, err := c.table(name)
	if err != nil {
		return outcome{}, err
	}
	rows, err := in.bind(s, table.schema)
	if err != nil {
		return outcome{}, err
	}
	strict := s.setting("enable_insert_strict") == "true"
	b := c.newBatch(table.schema, strict, s.setting("enable_insert_value_auto_cast") == "true")
	var rowsErr error
	for i := 0; i < len(rows) && rowsErr == nil; i++ {
		rowsErr = b.add(rows[i], nil, "")
	}

	if !s.remote {
		queued := c.faults
		c.faults = nil
		defer func() { c.faults = queued }()
	}
	if err := c.pass(BeforeBegin); err != nil {
		return outcome{}, err
	}
	t, err := c.begin(Load{Database: name.db, Table: name.table, Label: cmp.Or(in.label, newLabel()), Transport: Insert})
	if err != nil {
		if used, ok := errors.AsType[labelUsedError](err); ok && rowsErr == nil {
			c.compareContents(used.holder, b)
		}
		return outcome{}, fmt.Errorf("begin transaction failed. %s%w", detailPrefix, err)
	}
	ratio, _ := strconv.ParseFloat(s.setting("insert_max_filter_ratio"), 64)
	switch {
	case rowsErr != nil:
		err = rowsErr
	case strict && b.filtered > 0:
		err = dorisErrorf("Insert has filtered data in strict mode. url: %s", c.keepErrorLog(b))
	case b.filteredOver(ratio):
		err = dorisErrorf("Insert has too many filtered data %d/%d. url: %s", b.filtered, b.total(), c.keepErrorLog(b))
	default:
		if b.filtered > 0 {
			c.violations.addf("an INSERT dropped rows with only a warning. %s", strings.TrimSpace(b.errorLog[0]))
		}
		err = c.finish(t, b)
	}
	if err != nil {
		t.abort(err.Error())
		return outcome{}, err
	}
	info := fmt.Sprintf("{'label':'%s', 'status':'%s', 'txnId':'%d'}", t.Label, t.State, t.TxnID)
	return outcome{affected: t.Rows, warnings: b.filtered, info: info}, nil
}

// bind returns, for each row, a source for each column of the table.
func (in *insert) bind(s *session, table *schema) ([][]source, error) {
	var targets []int
	if in.columns == nil {
		for i := range table.columns {
			targets = append(targets, i)
		}
	} else {
		var err error
		if targets, err = table.findAll(in.columns); err != nil {
			return nil, err
		}
	}
	rows := make([][]source, len(in.rows))
	for i, row := range in.rows {
		if len(row) != len(targets) {
			return nil, dorisErrorf("Column count doesn't match value count")
		}
		operands, err := scope{session: s}.bindAll(row)
		if err != nil {
			return nil, err
		}
		rows[i] = make([]source, len(table.columns))
		for j, target := range targets {
			rows[i][target].operand = operands[j]
		}
		if err := table.complete(rows[i]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}
