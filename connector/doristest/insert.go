package doristest

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const errGroupCommit = hazard("with group_commit Doris may drop the label, so a retry would load the rows twice")

func wrongValueCount() error { return dorisErrorf("Column count doesn't match value count") }

type insert struct {
	table      tableName
	partitions partitionNames
	label      string
	columns    []string // nil for all

	rows  [][]*expr
	query *selectStatement // in place of rows
	// A table that discards its rows has only these.
	count, width int
}

func (p *parser) insert(c *Cluster) *insert {
	in := &insert{table: p.tableName(), partitions: p.partitionNames()}
	if p.accept("with label") {
		in.label = p.name()
	}
	if p.at("(") {
		in.columns = tuple(p, p.name)
	}
	if p.accept("select") {
		in.query = p.selectStatement()
		return in
	}
	if p.expect("values"); c.discards(in.table.table) {
		in.count, in.width = p.countRows()
	} else {
		in.rows = list(p, func() []*expr { return tuple(p, p.expr) })
	}
	return in
}

func (in *insert) run(s *session) (outcome, error) {
	c, name, r := s.cluster, s.qualify(in.table), &s.request
	r.Database, r.Table, r.Label = name.db, name.table, cmp.Or(in.label, newLabel())
	if s.block != nil {
		r.Label = s.block.label
	} else if s.setting("group_commit") != "off_mode" && in.label != "" && in.query == nil && in.partitions.names == nil {
		c.violations.note(errGroupCommit)
		r.Label = "group_commit_" + newLabel()
	}
	if err := cmp.Or(r.pass(BeforeBegin), s.arrive()); err != nil {
		return outcome{}, err
	}
	db, table, err := s.table(name, "LOAD")
	if err != nil {
		return outcome{}, err
	}
	if len(alive(c.backends)) == 0 {
		return outcome{}, dorisErrorf("No backend available as scan node, please check the status of your backends.")
	}
	targets, err := table.resolve(in.partitions, "partition {partition} is not found in table {table}")
	if err != nil {
		return outcome{}, err
	}
	b := c.newBatch(table, s.enabled("enable_insert_strict"), s.enabled("enable_insert_value_auto_cast"))
	evaluate, err := in.bind(s, b)
	if err != nil {
		return outcome{}, err
	}
	rowsErr := evaluate()
	if rowsErr == nil && b.filtered == 0 && s.block == nil {
		c.compareContents(db, r.Label, b.digest)
	}
	t, err := s.transaction(table)
	if err != nil {
		return outcome{}, err
	}
	if err = rowsErr; err == nil {
		err = s.stage(t, b, targets)
	}
	if err == nil && s.block == nil {
		err = r.finish(t)
	}
	if err != nil {
		r.fail(t, err)
		return outcome{}, err
	}
	s.lastInsert = []any{strconv.FormatInt(t.TxnID, 10), t.Label, t.Database, t.Table, string(t.State), strconv.Itoa(b.accepted), strconv.Itoa(b.filtered)}
	return outcome{affected: b.accepted, warnings: b.filtered, info: t.info()}, s.sync()
}

func (t *txn) info() string {
	return fmt.Sprintf("{'label':'%s', 'status':'%s', 'txnId':'%d'}", t.Label, t.State, t.TxnID)
}

// transaction returns the transaction for an INSERT.
func (s *session) transaction(into *table) (*txn, error) {
	if s.block != nil && s.block.txn != nil {
		if s.block.txn.table != into {
			return nil, dorisErrorf("Only one table can be inserted in one transaction.")
		}
		return s.block.txn, nil
	}
	seconds, _ := strconv.ParseInt(s.setting("insert_timeout"), 10, 32)
	t, err := s.request.begin(Insert, false, time.Duration(seconds)*time.Second)
	if err != nil {
		return nil, fmt.Errorf("begin transaction failed. %s%w", detailPrefix, err)
	}
	if s.block != nil {
		s.block.txn = t
	}
	return t, nil
}

func (s *session) stage(t *txn, b *batch, targets targets) error {
	c := s.cluster
	err := c.stage(t, b, targets)
	ratio, _ := strconv.ParseFloat(s.setting("insert_max_filter_ratio"), 64)
	switch {
	case err != nil || b.filtered == 0:
		return err
	case b.strict:
		return dorisErrorf("Insert has filtered data in strict mode. url: %s", c.keepErrorLog(c.backends[0], b))
	case b.filteredOver(ratio):
		return dorisErrorf("Insert has too many filtered data %d/%d. url: %s", b.filtered, b.total(), c.keepErrorLog(c.backends[0], b))
	}
	c.violations.addf("an INSERT dropped rows with only a warning. %s", strings.TrimSpace(b.errorLog[0]))
	return nil
}

// bind checks the statement, and returns a function that adds its rows to b.
func (in *insert) bind(s *session, b *batch) (evaluate func() error, err error) {
	targets := upTo(len(b.schema.columns))
	if in.columns != nil {
		if targets, err = b.schema.findAll(in.columns); err != nil {
			return nil, err
		}
	}
	partial := s.enabled("enable_unique_key_partial_update") && b.schema.mergeOnWrite
	spread := func(operands []operand) ([]source, error) {
		if len(operands) != len(targets) {
			return nil, wrongValueCount()
		}
		sources := make([]source, len(b.schema.columns))
		for i, target := range targets {
			sources[target].operand = operands[i]
		}
		return sources, b.complete(sources, partial)
	}

	// Each row of VALUES has its own sources, and those of a query share theirs.
	var sources [][]source
	var fields [][]value
	switch {
	case in.count > 0 && in.width != len(targets):
		return nil, wrongValueCount()
	case in.query != nil && s.block != nil:
		return nil, unsupported("INSERT ... SELECT in a transaction")
	case in.query != nil:
		from, err := in.query.evaluate(s)
		if err != nil {
			return nil, err
		}
		shared, err := spread(from.slots())
		if err != nil {
			return nil, err
		}
		for _, row := range from.rows {
			sources, fields = append(sources, shared), append(fields, row)
		}
	}
	for _, row := range in.rows {
		for _, e := range row {
			if s.block != nil && e.kind == exprCall {
				return nil, fmt.Errorf("do not support non-literal expr in transactional insert operation: %s", e.name)
			}
		}
		operands, err := scope{session: s}.bindAll(row)
		if err != nil {
			return nil, err
		}
		own, err := spread(operands)
		if err != nil {
			return nil, err
		}
		sources, fields = append(sources, own), append(fields, nil)
	}
	return func() (err error) {
		b.accepted = in.count
		for i := 0; i < len(sources) && err == nil; i++ {
			err = b.add(sources[i], fields[i], "")
		}
		return err
	}, nil
}

// A block is the statements from BEGIN to COMMIT. Its transaction opens, and
// its label is checked, at the first INSERT.
type block struct {
	label string
	txn   *txn
}

func (p *parser) begin() statement {
	label := newLabel()
	if p.accept("with label") {
		label = p.name()
	}
	return command(func(s *session) error {
		s.block = cmp.Or(s.block, &block{label: label})
		return nil
	})
}

func (s *session) commit() (outcome, error) {
	b, r := s.block, &s.request
	if s.block = nil; b == nil || b.txn == nil {
		return outcome{}, nil
	}
	r.Database, r.Table, r.Label, r.TxnID = b.txn.Database, b.txn.Table, b.label, b.txn.TxnID
	err := r.finish(b.txn)
	if err != nil {
		r.fail(b.txn, err)
	}
	return outcome{info: b.txn.info()}, err
}

func (s *session) rollback() error {
	if s.block != nil && s.block.txn != nil {
		s.cluster.abort(s.block.txn, "rollback by user")
	}
	s.block = nil
	return nil
}
