package doristest

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"
)

func (p *parser) createDatabase() statement {
	tolerant, name := p.accept("if not exists"), p.name()
	return command(func(s *session) error {
		c := s.cluster
		switch err := s.allow("CREATE"); {
		case err != nil:
			return err
		case c.databases[name] == nil:
			c.databases[name] = &database{id: c.newID(), tables: map[string]*table{}, labels: map[string]*txn{}, contents: map[string]digest{}}
		case !tolerant:
			return &sqlError{1007, "HY000", fmt.Sprintf("Can't create database '%s'; database exists", name)}
		}
		return nil
	})
}

func (p *parser) dropDatabase() statement {
	tolerant, name, force := p.accept("if exists"), p.name(), p.accept("force")
	return command(func(s *session) error {
		if err := s.allow("DROP"); err != nil {
			return err
		}
		db, err := s.cluster.database(name)
		switch {
		case err != nil && !tolerant:
			return err
		case !force && slices.ContainsFunc(s.cluster.committed, func(t *txn) bool { return t.db == db }):
			return stillCommitted("database", name)
		case db != nil:
			for _, t := range db.tables {
				t.partitions = nil // the record of loads keeps the tables alive
			}
		}
		delete(s.cluster.databases, name)
		return nil
	})
}

func (p *parser) dropTable() statement {
	tolerant, name, force := p.accept("if exists"), p.tableName(), p.accept("force")
	return command(func(s *session) error {
		db, t, err := s.table(name, "DROP")
		switch {
		case db != nil && t == nil && tolerant:
			return nil
		case err != nil:
			return err
		case !force && slices.ContainsFunc(s.cluster.committed, writesTo(t.partitions)):
			return stillCommitted("table", t.name)
		}
		delete(db.tables, t.name)
		t.partitions = nil
		return nil
	})
}

func (p *parser) createTable() statement {
	tolerant, name := p.accept("if not exists"), p.tableName()
	var build func(*session) (*table, error)
	if p.accept("like") {
		original := p.tableName()
		rollups := p.accept("with rollup")
		build = func(s *session) (*table, error) { return s.copyTable(original, rollups) }
	} else {
		build = p.tableDefinition().build
	}
	return command(func(s *session) error {
		db, existing, err := s.table(name, "CREATE")
		if db == nil {
			return err
		}
		t, err := build(s)
		switch err := cmp.Or(checkTableName(name.table), err); {
		case err != nil:
			return err
		case existing == nil:
			if t.name, db.tables[name.table] = name.table, t; t.partitioning.columns == nil {
				t.partitions[0].name = t.name
			}
		case !tolerant:
			return &sqlError{1050, "42S01", fmt.Sprintf("Table '%s' already exists", name.table)}
		}
		return nil
	})
}

func checkTableName(name string) error {
	const limit = 64
	if n := utf8.RuneCountInString(name); n > limit {
		return dorisErrorf("Table name length exceeds limit, the length of table name '%s' is %d which is greater than the configuration 'table_name_length_limit' (%d).", name, n, limit)
	}
	return nil
}

// copyTable returns an empty table like another, with its partitions but not
// its temporary ones.
func (s *session) copyTable(name tableName, rollups bool) (*table, error) {
	_, original, err := s.table(name, "SELECT")
	if err != nil {
		return nil, err
	}
	t := &table{schema: original.schema}
	if rollups {
		t.rollups = slices.Clone(original.rollups)
	}
	err = s.cluster.configure(t, original.properties)
	for _, p := range original.ofKind(false) {
		t.partitions = append(t.partitions, s.cluster.newPartition(t, p.name, p.spans...))
	}
	return t, err
}
