package doristest

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A session is the state of one SQL connection.
type session struct {
	cluster    *Cluster
	node       *Node   // nil for Cluster.Query
	request    request // the statement in progress
	db         string
	settings   map[string]string // the variables that were set
	block      *block
	lastInsert []any
	synced     int64     // the last change that a follower has waited for
	active     time.Time // when the last statement began
}

func (c *Cluster) newSession(n *Node) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &session{cluster: c, node: n, settings: maps.Clone(c.globals)}
}

func (s *session) end() { _ = s.cluster.locked(s.rollback) }

// arrive begins a statement, unless the connection has been closed meanwhile for a
// wait_timeout that it set. Doris counts that from the start of the statement before.
func (s *session) arrive() error {
	seconds, unset := strconv.Atoi(s.settings["wait_timeout"])
	if unset == nil && s.node != nil && !s.active.IsZero() && s.cluster.now.Sub(s.active) > time.Duration(seconds)*time.Second {
		return struck{}
	}
	s.active = s.cluster.now
	return nil
}

// A statement is parsed SQL. It runs with the cluster's lock held.
type statement func(*session) (outcome, error)

// An outcome is a result set, if it has columns, or else an acknowledgement.
type outcome struct {
	Result
	types              []dataType // of the columns; all text if nil
	affected, warnings int
	info               string
}

// run parses all the statements, then runs them and returns the last outcome.
func (s *session) run(sql string) (out outcome, err error) {
	c := s.cluster
	defer func() { c.violations.note(err) }()
	if !utf8.ValidString(sql) {
		c.violations.addf("a statement is not valid UTF-8, so bytes of it are replaced: %.60q", sql)
		sql = string([]rune(sql))
	}
	p := newParser(sql)
	var statements []statement
	var texts []string
	for more := true; more; more = p.accept(";") && p.tok.kind != tokenEnd {
		start := p.tok.start
		statements = append(statements, p.statement(c))
		texts = append(texts, sql[start:max(start, p.last)])
	}
	if p.expectEnd(); p.err != nil {
		return out, p.err
	}
	c.lock()
	defer c.mu.Unlock()
	for i := 0; i < len(statements) && err == nil; i++ {
		s.request = request{Event: Event{Request: texts[i]}, cluster: c, node: s.node}
		out, err = statements[i](s)
	}
	return out, err
}

func (p *parser) statement(c *Cluster) statement {
	switch p.acceptOne("insert into", "commit", "rollback") {
	case "insert into":
		return p.insert(c).run
	case "commit":
		return (*session).commit
	case "rollback":
		return command((*session).rollback)
	}
	run := p.otherStatement()
	return func(s *session) (out outcome, err error) {
		if s.block != nil {
			return out, dorisErrorf("This is in a transaction, only insert, update, delete, commit, rollback is acceptable.")
		}
		if err := s.arrive(); err != nil {
			return out, err
		}
		var result outcome // which a delayed statement may set long after
		if err = s.request.between(BeforeStatement, AfterStatement, func() (err error) {
			result, err = run(s)
			return err
		}); err == nil {
			out = result
		}
		return out, err
	}
}

// otherStatement reads a statement that is no part of a load.
func (p *parser) otherStatement() statement {
	switch {
	case p.accept("select"):
		return p.selectStatement().run
	case p.accept("set"):
		return p.set()
	case p.accept("show"):
		return p.show()
	case p.accept("desc") || p.accept("describe"):
		return p.describe()
	case p.accept("create database"):
		return p.createDatabase()
	case p.accept("create table"):
		return p.createTable()
	case p.accept("alter table"):
		return p.alterTable()
	case p.accept("drop database"):
		return p.dropDatabase()
	case p.accept("drop table"):
		return p.dropTable()
	case p.accept("truncate table"):
		return p.truncateTable()
	case p.accept("use"):
		name := p.name()
		return command(func(s *session) error { return s.use(name) })
	case p.accept("sync"):
		return command((*session).sync)
	case p.accept("begin"):
		return p.begin()
	case p.accept("start transaction"):
		p.fail(hazard("START TRANSACTION opens no transaction in Doris: each statement still commits by itself"))
	default:
		p.fail(unsupported("the statement %.40q", p.src[p.tok.start:]))
	}
	return nil
}

// command is a statement that returns no rows.
func command(run func(*session) error) statement {
	return func(s *session) (outcome, error) { return outcome{}, run(s) }
}

// listing is a statement that returns rows of text under fixed titles.
func listing(titles string, rows func(*session) ([][]any, error)) statement {
	return func(s *session) (out outcome, err error) {
		out.Columns = strings.Fields(titles)
		out.Rows, err = rows(s)
		return out, err
	}
}

func (s *session) use(name string) error {
	_, err := s.cluster.database(name)
	if err == nil {
		s.db = name
	}
	return err
}

func (s *session) sync() error {
	s.synced = s.cluster.lastID
	return nil
}

func (s *session) allow(privilege string) error {
	if s.node == nil {
		return nil
	}
	return s.cluster.allow(privilege)
}

// qualify fills in the current database.
func (s *session) qualify(name tableName) tableName {
	return tableName{cmp.Or(name.db, s.db), name.table}
}

// table finds a table, for a use that takes the given privilege. The database is
// not nil if only the table is missing.
func (s *session) table(name tableName, privilege string) (*database, *table, error) {
	if err := s.allow(privilege); err != nil {
		return nil, nil, err
	}
	return s.cluster.table(s.qualify(name))
}
