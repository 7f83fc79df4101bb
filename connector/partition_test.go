package connector_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
)

const dated = "CREATE TABLE t (dt DATE NOT NULL, `my city` VARCHAR(20), n INT) DUPLICATE KEY(dt, `my city`) "

type keys = []connector.Key

func TestPartitionsAreReadAndCopied(t *testing.T) {
	for _, test := range []struct {
		ddl        string
		want       connector.Partitioning
		partitions []connector.Partition
	}{
		{ddl: placement, partitions: []connector.Partition{{Name: "t"}}},
		{
			ddl:  "AUTO PARTITION BY RANGE (date_trunc(dt, 'MONTH')) ()" + placement,
			want: connector.Partitioning{Columns: []string{"dt"}, Auto: true, Unit: "month"},
		},
		{
			ddl:  "PARTITION BY RANGE (dt) (PARTITION a VALUES LESS THAN ('2026-01-19'), PARTITION b VALUES LESS THAN MAXVALUE)" + placement,
			want: connector.Partitioning{Columns: []string{"dt"}},
			partitions: []connector.Partition{
				{Name: "a", Lower: connector.Key{"0000-01-01"}, Upper: connector.Key{"2026-01-19"}},
				{Name: "b", Lower: connector.Key{"2026-01-19"}, Upper: connector.Key{connector.MaxValue}},
			},
		},
		{
			ddl:        "PARTITION BY LIST (`my city`) (PARTITION a VALUES IN ('Paris, TX', \"Xi'an\"))" + placement,
			want:       connector.Partitioning{Columns: []string{"my city"}, List: true},
			partitions: []connector.Partition{{Name: "a", Members: keys{{"Paris, TX"}, {"Xi'an"}}}},
		},
		{
			ddl:        "PARTITION BY LIST (dt, `my city`) (PARTITION a VALUES IN (('2026-01-19', 'Oslo')))" + placement,
			want:       connector.Partitioning{Columns: []string{"dt", "my city"}, List: true},
			partitions: []connector.Partition{{Name: "a", Members: keys{{"2026-01-19", "Oslo"}}}},
		},
	} {
		onEachRelease(t, func(t *testing.T, start func(*testing.T, ...string) site) {
			s, ctx := start(t, dated+test.ddl), t.Context()
			client, table := s.client(t), s.Table("t")
			if diff := cmp.Diff(test.want, must(client.Partitioning(ctx, table))(t)); diff != "" {
				t.Errorf("%s:\n%s", test.ddl, diff)
			}
			list := func() []connector.Partition {
				t.Helper()
				got := must(client.Partitions(ctx, table, false))(t)
				if diff := cmp.Diff(test.partitions, got, cmpopts.EquateEmpty(),
					cmpopts.IgnoreUnexported(connector.Partition{}), cmpopts.IgnoreFields(connector.Partition{}, "ID", "Version")); diff != "" {
					t.Errorf("%s:\n%s", test.ddl, diff)
				}
				return got
			}
			for i, p := range list() {
				if test.want.Columns == nil {
					break
				}
				twin := p
				twin.Name, twin.Temporary = "twin", true
				check(t, errors.Join(client.AddPartition(ctx, table, twin), client.AddPartition(ctx, table, twin)))
				id := must(client.Partitions(ctx, table, true))(t)[0].ID
				check(t, client.ReplacePartitions(ctx, table, []string{p.Name}, []string{"twin"}))
				if got := list()[i].ID; got != id || id == p.ID {
					t.Errorf("partition %d was replaced by %d, but is now %d", p.ID, id, got)
				}
			}
		})
	}
}

func TestDynamicPartitioning(t *testing.T) {
	onEachRelease(t, func(t *testing.T, start func(*testing.T, ...string) site) {
		s := start(t, dated+`PARTITION BY RANGE (dt) () DISTRIBUTED BY HASH(dt) BUCKETS 1 PROPERTIES ("replication_num" = "1",
			"dynamic_partition.enable" = "true", "dynamic_partition.time_unit" = "DAY", "dynamic_partition.end" = "1", "dynamic_partition.prefix" = "p")`)
		want := connector.Partitioning{Columns: []string{"dt"}, Dynamic: true, Unit: "day"}
		if diff := cmp.Diff(want, must(s.client(t).Partitioning(t.Context(), s.Table("t")))(t)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestStaging(t *testing.T) {
	onEachRelease(t, func(t *testing.T, start func(*testing.T, ...string) site) {
		for _, transport := range []connector.Transport{connector.StreamLoad, connector.MySQL} {
			s, ctx := start(t, "CREATE TABLE t (n INT) DUPLICATE KEY(n) PARTITION BY RANGE (n) (PARTITION p VALUES [('0'), ('9')))"+placement), t.Context()
			s.Config.Transport = transport
			client, loader, table := s.client(t), s.loader(t, "t", "n"), s.Table("t")
			wantCount := func(part connector.Part, want int64) {
				t.Helper()
				if count, some := must(client.Count(ctx, part))(t), must(client.HasRows(ctx, part))(t); count != want || some != (want > 0) {
					t.Errorf("%+v has %d rows (any: %t), want %d", part, count, some, want)
				}
			}

			check(t, client.AddPartition(ctx, table, connector.Partition{Name: "tp", Temporary: true, Lower: connector.Key{"0"}, Upper: connector.Key{"5"}}))
			b := batchOf("outside", 1, loader.AppendValue(nil, 0, []byte("7")))
			b.TemporaryPartitions = []string{"tp"}
			if _, err := loader.Load(ctx, b); err == nil || transport == connector.StreamLoad && !errors.Is(err, connector.ErrNoPartition) {
				t.Errorf("a row outside the partition: %v", err)
			}
			b = oneRow(loader)
			b.TemporaryPartitions = []string{"tp"}
			load(t, loader, b, connector.Loaded)
			wantCount(connector.Part{Table: table, Partitions: b.TemporaryPartitions, Temporary: true}, 1)
			wantCount(connector.Part{Table: table}, 0)
			check(t, errors.Join(client.DropPartition(ctx, table, "tp", true), client.DropPartition(ctx, table, "tp", true)))

			check(t, client.CreateTableLike(ctx, s.Table("staged"), table))
			b.Label, b.Table, b.TemporaryPartitions = "whole", "staged", nil
			load(t, loader, b, connector.Loaded)
			check(t, client.ReplaceTable(ctx, table, "staged"))
			if err := client.ReplaceTable(ctx, table, "staged"); !errors.Is(err, connector.ErrNoTable) {
				t.Errorf("a repeated replace: %v", err)
			}
			wantCount(connector.Part{Table: table, Where: []connector.Condition{{"n", connector.AtLeast, "1"}, {"n", connector.Below, "2"}}}, 1)
			wantCount(connector.Part{Table: table, Where: []connector.Condition{{"n", connector.Equal, "2"}}}, 0)
			if names := must(client.Tables(ctx, s.Database))(t); !slices.Equal(names, []string{"t"}) {
				t.Errorf("the tables are %q", names)
			}
			check(t, errors.Join(client.DropTable(ctx, table), client.DropTable(ctx, table)))
		}
	})
}

func TestReplicasFitTheCluster(t *testing.T) {
	for _, test := range []struct {
		backends int
		http     bool
		want     string
	}{{1, true, "1"}, {2, true, "2"}, {4, true, "3"}, {1, false, "1"}, {2, false, "2"}, {4, false, "3"}} {
		// Over MySQL this release tells only an administrator of its backends.
		s := double(t, doristest.Options{Backends: test.backends, Version: "2.1.5", Privileges: []string{"CREATE", "SELECT", "LOAD"}, InProcess: true})
		if !test.http {
			s.Config.HTTP = nil
		}
		check(t, s.client(t).CreateTable(t.Context(), connector.Definition{
			Table: connector.Table{Name: s.Table("t"), Model: connector.Duplicate, Columns: []connector.Column{
				{Name: "dt", Type: connector.Type{Name: "DATE"}, Key: true, NotNull: true},
			}},
			PartitionBy: "dt", Unit: "day",
		}))
		wantError(t, errors.New(s.Rows(t, "SHOW CREATE TABLE t")[0][1].(string)), "tag.location.default: "+test.want)
	}
}

func TestOnlySQLChangesTables(t *testing.T) {
	s := double(t, doristest.Options{InProcess: true}, numbers)
	s.Config.MySQL = nil
	client, table := s.client(t), s.Table("t")
	_, listing := client.Partitions(t.Context(), table, false)
	_, counting := client.Count(t.Context(), connector.Part{Table: table})
	for _, err := range []error{listing, counting, client.DropTable(t.Context(), table)} {
		if !errors.Is(err, connector.ErrNeedsSQL) {
			t.Errorf("got %v", err)
		}
	}
}
