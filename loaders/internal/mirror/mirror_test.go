package mirror_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/testcluster"
	"github.com/doris-etl/doris-etl/loaders/internal/mirror"
)

// machine has a state folder of its own.
type machine struct {
	*testing.T
	cluster *testcluster.Cluster
	client  *connector.Client
	local   *dictionary.Dictionary
}

func newMachine(t *testing.T, cluster *testcluster.Cluster) *machine {
	client, unconnected := connector.New(cluster.Config)
	local, err := dictionary.New(t.TempDir(), "users", dictionary.Resources{Budget: memory.NewBudget(64 << 20), Workers: 1})
	if err = errors.Join(unconnected, err); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return &machine{t, cluster, client, local}
}

func (m *machine) assign(claim dictionary.Publish, keys ...string) error {
	n, texts := m.local.NewNumbering(), &column.Vector{Type: column.Type{Kind: column.String}}
	defer n.Close()
	for _, key := range keys {
		texts.AppendBytes([]byte(key))
	}
	if err := n.Recorder().Add(texts); err != nil {
		return err
	}
	_, err := n.Assign(m.Context(), claim)
	return err
}

// add does what a load does.
func (m *machine) add(keys ...string) error {
	inDoris := mirror.New(m.client, m.cluster.Database, m.local)
	if _, err := inDoris.Pull(m.Context()); err != nil {
		return err
	}
	if err := m.assign(inDoris.Claim, keys...); err != nil {
		return err
	}
	return inDoris.Push(m.Context())
}

func (m *machine) must(err error) {
	if m.Helper(); err != nil {
		m.Fatal(err)
	}
}

// agreed returns the machine's ids, which must be dense and just those of the table.
func (m *machine) agreed(keys int) map[string]string {
	m.Helper()
	s, err := m.local.Open()
	m.must(err)
	defer s.Close()
	here, there := map[string]string{}, map[string]string{}
	m.must(s.Entries(m.Context(), 0, s.Head().Number, func(b *column.Batch) error {
		for row, id := range b.Columns[1].Words {
			here[string(b.Columns[0].Bytes(row))] = fmt.Sprint(id)
		}
		return nil
	}))
	rows := m.cluster.Rows(m, "SELECT dict_key, id FROM doris_etl_dict_users")
	for _, row := range rows {
		there[row[0].(string)] = row[1].(string)
	}
	if !maps.Equal(here, there) || len(rows) != keys || s.Head().NextID != uint64(keys) {
		m.Fatalf("the folder has %q and the table %q; want %d keys", here, rows, keys)
	}
	return here
}

func TestAnyKeyComesBack(t *testing.T) {
	keys := []string{"", " ", "a ", "A", "a", `\N`, "NULL", "tab\tline\n\r", "'\"\\", "\x00", "\xff\xfe", "北京", strings.Repeat("k", dictionary.MaxKeyBytes)}
	for _, via := range []connector.Transport{connector.StreamLoad, connector.MySQL} {
		cluster := testcluster.New(t)
		cluster.Config.Transport, cluster.Config.BatchBytes = via, 64
		first, second := newMachine(t, cluster), newMachine(t, cluster)
		first.must(errors.Join(first.assign(nil, keys[:3]...), first.assign(nil, keys[2:5]...), first.add(keys...), second.add()))
		second.agreed(len(keys))
	}
}

// atEvent has something happen at one of the requests that a function makes, and reports
// whether it made that many. Afterwards every request fails, unless there is no fault.
func atEvent(cluster *testcluster.Cluster, number int64, then func() *doristest.Fault, do func()) bool {
	var count atomic.Int64
	var fault atomic.Pointer[doristest.Fault]
	cluster.Double.SetHook(func(e doristest.Event) *doristest.Fault {
		if (e.At == doristest.BeforeStatement || e.At == doristest.AfterCommit) && count.Add(1) == number {
			fault.Store(then())
		}
		return fault.Load()
	})
	defer cluster.Double.SetHook(nil)
	do()
	return count.Load() >= number
}

func TestAnotherMachineGoesOnAfterAFailureAtAnyPoint(t *testing.T) {
	for event, reached := int64(1), true; reached; event++ {
		cluster := testcluster.NewDouble(t, doristest.Options{})
		first, second := newMachine(t, cluster), newMachine(t, cluster)
		first.must(first.add("a", "b"))
		before := first.agreed(2)
		outage := func() *doristest.Fault { return &doristest.Fault{Message: "Access denied"} } // which no client retries
		reached = atEvent(cluster, event, outage, func() {
			if err := first.add("b", "c", "d"); errors.Is(err, connector.ErrInDoubt) {
				t.Errorf("event %d: %v", event, err)
			}
		})
		second.must(errors.Join(second.add("e", "d"), second.add("c"), first.add()))
		if after := first.agreed(5); after["a"] != before["a"] || after["b"] != before["b"] {
			t.Fatalf("event %d: %v became %v", event, before, after)
		}
		cluster.Want(t, "SHOW TABLES", []any{"doris_etl_dict_users"}, []any{"doris_etl_ledger"})
	}
}

func TestTheLoserOfARaceLeavesNoTrace(t *testing.T) {
	lost := 0
	for event, reached := int64(1), true; reached; event++ {
		cluster := testcluster.NewDouble(t, doristest.Options{})
		first, second := newMachine(t, cluster), newMachine(t, cluster)
		first.must(first.add("a"))
		var rival, err error
		overtake := func() *doristest.Fault {
			rival = second.add("x", "y", "c")
			if event%2 == 0 {
				cluster.Double.ForgetLabels(cluster.Database)
			}
			return nil
		}
		if reached = atEvent(cluster, event, overtake, func() { err = first.add("b", "c") }); !reached {
			break
		}
		if rival != nil || err != nil && !errors.Is(err, ledger.ErrLocked) {
			t.Fatalf("event %d: %v; the rival: %v", event, err, rival)
		}
		if err != nil {
			lost++
			second.agreed(4)
		}
		first.must(errors.Join(first.add("b", "c"), second.add()))
		if !maps.Equal(first.agreed(5), second.agreed(5)) {
			t.Fatalf("event %d: the machines differ", event)
		}
	}
	if lost == 0 {
		t.Error("no race was lost")
	}
}

func TestTheTableIsFilledAgain(t *testing.T) {
	m := newMachine(t, testcluster.New(t))
	for i := range 6 {
		m.must(m.add(fmt.Sprint(i)))
	}
	m.cluster.Rows(t, "TRUNCATE TABLE doris_etl_dict_users")
	if _, err := mirror.New(m.client, m.cluster.Database, newMachine(t, m.cluster).local).Pull(t.Context()); !errors.Is(err, ledger.ErrRefused) {
		t.Errorf("catching up from an empty table: %v", err)
	}
	m.must(m.add("new"))
	m.agreed(7)
}

func TestABuildGivesNoIDThatABrokenLoadMayHaveClaimed(t *testing.T) {
	var claimed uint64
	for event, reached := int64(1), true; reached; event++ {
		cluster := testcluster.NewDouble(t, doristest.Options{})
		m := newMachine(t, cluster)
		m.must(m.add("a"))
		outage := func() *doristest.Fault { return &doristest.Fault{Message: "Access denied"} }
		reached = atEvent(cluster, event, outage, func() { _ = m.add("b") })
		if err := m.assign(nil, "c"); err != nil {
			if !strings.Contains(err.Error(), "dict sync users --database "+cluster.Database) {
				t.Fatalf("event %d: %v", event, err)
			}
			fetched, err := mirror.New(m.client, cluster.Database, m.local).Pull(t.Context())
			m.must(errors.Join(err, m.assign(nil, "c")))
			claimed += fetched
		}
		m.must(m.add("b"))
		m.agreed(3)
	}
	if claimed == 0 {
		t.Error("no load broke off just after its claim")
	}
}

func TestAClaimThatNeverLandedIsWithdrawnByItsOwnDatabase(t *testing.T) {
	m, killed := newMachine(t, testcluster.New(t)), errors.New("killed")
	announce := func(database string) error {
		return m.assign(func(_ context.Context, s *dictionary.Snapshot) error { return cmp.Or(s.Announce(database), killed) }, "a")
	}
	if err := announce(m.cluster.Database); !errors.Is(err, killed) {
		t.Fatal(err)
	}
	m.must(m.local.Withdraw(t.Context(), "other", func(uint64) (bool, error) { return false, nil }))
	for _, err := range []error{m.assign(nil, "b"), announce("other")} {
		if err == nil || !strings.Contains(err.Error(), "dict sync") {
			t.Errorf("the step was not held: %v", err)
		}
	}
	_, err := mirror.New(m.client, m.cluster.Database, m.local).Pull(t.Context())
	m.must(errors.Join(err, m.assign(nil, "b"), m.add()))
	m.agreed(1)
}
