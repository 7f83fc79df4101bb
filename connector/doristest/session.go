package doristest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A session is the state of one SQL connection.
type session struct {
	cluster  *Cluster
	remote   bool // on a socket, and so open to faults
	db       string
	settings map[string]string // the variables that were set
}

// A statement is parsed SQL. It runs with Cluster.mu held.
type statement func(*session) (outcome, error)

// An outcome is a result set, if it has columns, or else an acknowledgement.
type outcome struct {
	Result
	types              []dataType // of the columns; all text if nil
	affected, warnings int
	info               string
}

// An sqlError is one of the few errors whose MySQL code is not 1105.
type sqlError struct {
	code        uint16
	state, text string
}

func (e *sqlError) Error() string { return e.text }

// run parses all the statements, then runs them and returns the last outcome.
func (s *session) run(sql string) (out outcome, err error) {
	c := s.cluster
	defer func() { c.violations.note(err) }()
	if !utf8.ValidString(sql) {
		c.violations.addf("a statement is not valid UTF-8, so bytes of it are replaced: %.60q", sql)
		sql = string([]rune(sql))
	}
	p := newParser(sql)
	statements := []statement{p.statement()}
	for p.accept(";") && p.tok.kind != tokenEnd {
		statements = append(statements, p.statement())
	}
	if p.expectEnd(); p.err != nil {
		return out, p.err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, run := range statements {
		if out, err = run(s); err != nil {
			break
		}
	}
	return out, err
}

func (p *parser) statement() statement {
	switch {
	case p.accept("select"):
		return p.selectStatement().run
	case p.accept("insert into"):
		return p.insert().run
	case p.accept("create database"):
		return p.createDatabase()
	case p.accept("create table"):
		return p.createTable().run
	case p.accept("drop database"):
		return p.dropDatabase()
	case p.accept("drop table"):
		return p.dropTable()
	case p.accept("truncate table"):
		return p.truncateTable()
	case p.accept("desc") || p.accept("describe"):
		return p.describe()
	case p.accept("show tables"):
		return p.showTables()
	case p.accept("show transaction"):
		return p.showTransaction()
	case p.accept("set"):
		return p.set()
	case p.accept("use"):
		name := p.name()
		return command(func(s *session) error { return s.use(name) })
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

func (s *session) use(name string) error {
	_, err := s.cluster.database(name)
	if err == nil {
		s.db = name
	}
	return err
}

// qualify fills in the current database.
func (s *session) qualify(name tableName) tableName {
	return tableName{cmp.Or(name.db, s.db), name.table}
}

func (s *session) table(name tableName) (*database, *table, error) {
	return s.cluster.table(s.qualify(name))
}

// variables holds the default of each session variable, which also shows what
// kind of value it takes.
var variables = map[string]string{
	"enable_insert_strict":          "true",
	"enable_insert_value_auto_cast": "true",
	"insert_max_filter_ratio":       "1.0",
	"return_object_data_as_binary":  "false",

	// These have no effect on a cluster without clocks and memory limits.
	"exec_mem_limit":            "2147483648",
	"insert_timeout":            "14400",
	"insert_visible_timeout_ms": "60000",
	"net_read_timeout":          "600",
	"net_write_timeout":         "600",
	"query_timeout":             "900",
	"time_zone":                 "UTC",
	"wait_timeout":              "28800",

	// These take few values or no other; see session.set.
	"autocommit":                       "true",
	"enable_unique_key_partial_update": "false",
	"group_commit":                     "off_mode",
	"max_allowed_packet":               "16777216",
	"names":                            "utf8mb4",
	"sql_mode":                         "",
	"version":                          mysqlVersion,
}

func (s *session) variable(name string) (string, error) {
	if text, ok := s.settings[name]; ok {
		return text, nil
	}
	if text, ok := variables[name]; ok {
		return text, nil
	}
	if name == "version_comment" {
		return s.cluster.version.comment(), nil
	}
	return "", &sqlError{1193, "HY000", fmt.Sprintf("Unknown system variable '%s'", name)}
}

func (s *session) setting(name string) string { return cmp.Or(s.settings[name], variables[name]) }

func (p *parser) set() statement {
	assignments := list(p, func() [2]string {
		name := "names"
		if !p.accept(name) {
			p.acceptOne("@@", "session")
			name = p.variableName()
			p.expect("=")
		}
		if p.tok.kind != tokenWord && p.tok.kind != tokenString && p.tok.kind != tokenNumber {
			p.expected("a value")
		}
		return [2]string{name, p.next()}
	})
	return command(func(s *session) error {
		for _, a := range assignments {
			if err := s.set(a[0], a[1]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *session) set(name, text string) error {
	if _, err := s.variable(name); err != nil {
		return err
	}
	initial, word, valid := variables[name], strings.ToLower(text), true
	switch {
	case initial == "true" || initial == "false":
		on := slices.Contains([]string{"true", "on", "1"}, word)
		valid = on || slices.Contains([]string{"false", "off", "0"}, word)
		word = strconv.FormatBool(on)
	case consistsOf(initial, digits):
		valid = consistsOf(text, digits)
	case name == "insert_max_filter_ratio":
		_, valid = parseNumber(text)
	case name == "time_zone":
		word, valid = text, isTimeZone(text)
	}
	if !valid {
		return &sqlError{1231, "42000", fmt.Sprintf("Variable '%s' can't be set to the value of '%s'", name, text)}
	}
	modelled := true
	switch name {
	case "group_commit":
		if word != initial {
			return errGroupCommit
		}
	case "autocommit", "enable_unique_key_partial_update", "max_allowed_packet", "version", "version_comment":
		modelled = word == initial
	case "names":
		modelled = strings.HasPrefix(word, "utf8")
	case "sql_mode":
		modelled = word == "" || word == "only_full_group_by" || word == "strict_trans_tables"
	}
	if !modelled {
		return unsupported("setting %s to %q", name, text)
	}
	if s.settings == nil {
		s.settings = map[string]string{}
	}
	s.settings[name] = word
	return nil
}

const errGroupCommit = hazard("with group_commit Doris may drop the label, so a retry would load the rows twice")

// isTimeZone reports whether text has the shape of an offset or a zone's name.
// Names are not looked up, since the machine may have no zone database.
func isTimeZone(text string) bool {
	var sign rune
	var hours, minutes uint
	if _, err := fmt.Sscanf(text, "%c%2d:%2d", &sign, &hours, &minutes); err == nil {
		return (sign == '+' || sign == '-') && hours <= 14 && minutes < 60 && len(text) <= len("+00:00")
	}
	return strings.Contains(text, "/") || slices.Contains([]string{"UTC", "GMT", "CST", "PRC"}, text)
}
