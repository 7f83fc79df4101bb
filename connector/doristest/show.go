package doristest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

func (p *parser) show() statement {
	switch what := p.acceptOne("backends", "databases", "tables", "transaction", "last insert", "create table",
		"partitions", "temporary partitions", "columns", "full columns"); what {
	case "backends":
		return listing("BackendId Host HttpPort Alive SystemDecommissioned Tag NodeRole", showBackends)
	case "databases":
		return listing("Database", func(s *session) ([][]any, error) { return sortedNames(s.cluster.databases, "%"), nil })
	case "tables":
		return p.showTables()
	case "transaction":
		return p.showTransaction()
	case "last insert":
		return listing("TransactionId Label Database Table TransactionStatus LoadedRows FilteredRows", func(s *session) ([][]any, error) {
			if s.lastInsert == nil {
				return nil, nil
			}
			return [][]any{s.lastInsert}, nil
		})
	case "create table":
		return p.showCreateTable()
	case "partitions", "temporary partitions":
		return p.showPartitions(what != "partitions")
	case "columns", "full columns":
		return p.showColumns(what != "columns")
	}
	p.fail(unsupported("SHOW %.40q", p.src[p.tok.start:]))
	return nil
}

func showBackends(s *session) (rows [][]any, err error) {
	if s.cluster.version < v3_0 {
		err = s.allow("ADMIN")
	}
	for i, n := range s.cluster.backends {
		rows = append(rows, []any{strconv.Itoa(1 + i), n.registeredHost(), n.http.number, strconv.FormatBool(!n.stopped), "false", `{"location" : "default"}`, "mix"})
	}
	return rows, err
}

func sortedNames[T any](named map[string]T, pattern string) (rows [][]any) {
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if like(name, pattern) {
			rows = append(rows, []any{name})
		}
	}
	return rows
}

func (p *parser) fromDatabase() string {
	if p.acceptOne("from", "in") == "" {
		return ""
	}
	return p.name()
}

func (p *parser) showTables() statement {
	from, pattern := p.fromDatabase(), "%"
	if p.accept("like") {
		pattern = p.text()
	}
	return func(s *session) (out outcome, err error) {
		name := cmp.Or(from, s.db)
		db, err := s.cluster.database(name)
		if err == nil {
			out.Columns, out.Rows = []string{"Tables_in_" + name}, sortedNames(db.tables, pattern)
		}
		return out, err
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
	return listing(`TransactionId Label Coordinator TransactionStatus LoadJobSourceType PrepareTime PreCommitTime
		CommitTime PublishTime FinishTime Reason ErrorReplicasCount ListenerId TimeoutMs ErrMsg`, func(s *session) ([][]any, error) {
		privilege := anyPrivilege
		if v := s.cluster.version; v >= v4_0 {
			privilege = "LOAD"
		} else if v >= v2_1 {
			privilege = "ADMIN"
		}
		db, err := s.cluster.database(cmp.Or(from, s.db))
		if err := cmp.Or(s.allow(privilege), err); err != nil {
			return nil, err
		}
		t := db.labels[label]
		if byID {
			if t = s.cluster.txnByID(db, int64(id)); t == nil {
				return nil, fmt.Errorf("transaction with id %d does not exist", id)
			}
		} else if t == nil {
			return nil, fmt.Errorf("transaction with label %s does not exist", label)
		}
		return [][]any{t.shown()}, nil
	})
}

func shownTime(at time.Time) any {
	if at.IsZero() {
		return nil
	}
	return at.UTC().Format(time.DateTime)
}

// shown returns the row of SHOW TRANSACTION.
func (t *txn) shown() []any {
	coordinator, source := "BE: 127.0.0.1", "BACKEND_STREAMING"
	if t.Transport == Insert {
		coordinator, source = "FE: 127.0.0.1", "INSERT_STREAMING"
	}
	at := func(state State) any { return shownTime(t.entered[state]) }
	return []any{
		strconv.FormatInt(t.TxnID, 10), t.Label, coordinator, string(t.State), source,
		at(Prepare), at(Precommitted), at(Committed), at(Visible), cmp.Or(at(Visible), at(Aborted)),
		t.reason, "0", "-1", strconv.FormatInt(t.timeout.Milliseconds(), 10), "",
	}
}

func (p *parser) showPartitions(temporary bool) statement {
	p.expect("from")
	name, only := p.tableName(), ""
	if p.accept("where PartitionName =") {
		only = p.text()
	}
	return listing(`PartitionId PartitionName VisibleVersion VisibleVersionTime State PartitionKey Range DistributionKey
		Buckets ReplicationNum StorageMedium CooldownTime RemoteStoragePolicy LastConsistencyCheckTime DataSize IsInMemory
		ReplicaAllocation IsMutable SyncWithBaseTables UnsyncTables`, func(s *session) (rows [][]any, err error) {
		_, t, err := s.table(name, anyPrivilege)
		if err != nil {
			return nil, err
		}
		for _, part := range t.ofKind(temporary) {
			if only != "" && part.name != only {
				continue
			}
			rows = append(rows, []any{
				strconv.FormatInt(part.id, 10), part.name, strconv.FormatInt(part.version, 10), shownTime(part.changed), "NORMAL",
				t.names(t.partitioning.columns, ""), t.shownRange(part), cmp.Or(t.names(t.hashedBy, ""), "RANDOM"),
				strconv.Itoa(part.buckets), strconv.Itoa(part.replicas), "HDD", "9999-12-31 23:59:59", "", nil, "0.000 ", "false",
				allocation(part.replicas), "true", "true", nil,
			})
		}
		return rows, nil
	})
}

// shownRange returns the Range of SHOW PARTITIONS.
func (s *schema) shownRange(p *partition) string {
	types := joined(s.partitioning.columns, ", ", func(at int) string { return s.columns[at].typ.primitive() })
	bound := func(keys string) string { return "types: [" + types + "]; keys: [" + keys + "]; " }
	switch first := p.spans[0]; {
	case s.partitioning.columns == nil:
		return ""
	case !first.single:
		return "[" + bound(s.formatKey(first.lower, "")) + ".." + bound(s.formatKey(first.upper, "")) + ")"
	case first.lower == nil:
		return "[" + bound("default key") + "]"
	}
	return "[" + joined(p.spans, ", ", func(member span) string { return bound(s.formatKey(member.lower, "")) }) + "]"
}
