package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/testcluster"
)

func TestDictScripts(t *testing.T) { runScripts(t, "testdata/dict", nil) }

// devices is some days of visits, which each share half of their devices with the day before.
type devices struct {
	*testing.T
	*testcluster.Cluster
	dir  string
	seen map[string]bool
	rows int
}

func (d *devices) addDay(day int) {
	rows := make([]struct{ Device string }, 600)
	for i := range rows {
		rows[i].Device = fmt.Sprintf("idfa-%x", uint64(100*day+i%200)*0x9E3779B97F4A7C15)
		d.seen[rows[i].Device] = true
	}
	d.rows += len(rows)
	dir := filepath.Join(d.dir, "in", fmt.Sprint("day=", day))
	if err := errors.Join(os.MkdirAll(dir, 0o777), parquet.WriteFile(filepath.Join(dir, "visits"), rows)); err != nil {
		d.Fatal(err)
	}
}

func (d *devices) command(args ...string) *exec.Cmd {
	cmd, env := exec.Command("doris-etl", args...), d.Env()
	cmd.Dir, cmd.Env = d.dir, append(os.Environ(), "DORIS_ETL_USER="+env["DORIS_ETL_USER"], "DORIS_PASSWORD="+env["DORIS_PASSWORD"],
		"DORIS_ETL_HTTP="+env["HTTP"], "DORIS_ETL_MYSQL="+env["MYSQL"], "DORIS_ETL_STATE_DIR=state", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func (d *devices) run(args ...string) {
	d.Helper()
	if output, err := d.command(args...).CombinedOutput(); err != nil {
		d.Fatalf("%v: %s", err, output)
	}
}

// killAtCommit runs a command until Doris has committed so many of its loads and claims.
func (d *devices) killAtCommit(commits int64, args ...string) (killed bool) {
	var count atomic.Int64
	var output strings.Builder
	cmd, started := d.command(args...), make(chan struct{})
	cmd.Stderr = &output
	d.Double.SetHook(func(e doristest.Event) *doristest.Fault {
		if e.At == doristest.AfterCommit && count.Add(1) == commits {
			<-started
			_ = cmd.Process.Kill() // it is waiting for this reply
		}
		return nil
	})
	defer d.Double.SetHook(nil)
	err := cmd.Start()
	if close(started); err == nil {
		err = cmd.Wait()
	}
	if killed = count.Load() >= commits; err != nil && !killed {
		d.Fatalf("%v: %s", err, &output)
	}
	return killed
}

func TestThreeDaysWithKillsAndALostStateFolder(t *testing.T) {
	load := []string{"load", "in", "--columns", "day, users=to_bitmap(dict_id('users', device)), pv=count(*)", "--table", "db.uv", "--create-table"}
	// The commits of a day: its new keys are staged, claimed and loaded; then come the ledger's and the rows'.
	for commits := int64(1); commits <= 6; commits++ {
		t.Run(fmt.Sprint("commit ", commits), func(t *testing.T) {
			if testing.Short() && commits != 2 {
				t.Skip("one moment is enough")
			}
			t.Parallel()
			d := &devices{T: t, Cluster: testcluster.NewDouble(t, doristest.Options{}), dir: t.TempDir(), seen: map[string]bool{}}
			for day := range 3 {
				d.addDay(day)
				if !d.killAtCommit(commits, load...) {
					t.Fatalf("day %d ended before its kill", day)
				}
				if day == 1 {
					os.RemoveAll(filepath.Join(d.dir, "state"))
				}
				d.killAtCommit(1, load...) // while it recovers
				d.run(load...)
			}
			users := strconv.Itoa(len(d.seen))
			d.Want(t, "SELECT bitmap_union_count(users), sum(pv) FROM uv", []any{users, strconv.Itoa(d.rows)})
			d.Want(t, "SELECT count(*), max(id) + 1 FROM doris_etl_dict_users", []any{users, users})
			d.Want(t, "SHOW TABLES", []any{"doris_etl_dict_users"}, []any{"doris_etl_ledger"}, []any{"uv"})

			d.run("export", "--table", "db.uv", "-o", "uv.parquet")
			d.run("dict", "decode", "users", "uv.parquet", "--column", "users", "-o", "users.csv", "--database", "db", "--state-dir", "another")
			text, unread := os.ReadFile(filepath.Join(d.dir, "users.csv"))
			records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
			if err = errors.Join(unread, err); err != nil {
				t.Fatal(err)
			}
			var decoded []string
			for _, record := range records[1:] {
				decoded = append(decoded, record[0])
			}
			if slices.Sort(decoded); !slices.Equal(decoded, slices.Sorted(maps.Keys(d.seen))) {
				t.Errorf("the union decodes to %d devices that are not the source's %d", len(decoded), len(d.seen))
			}
			d.run("verify", "in", load[2], load[3], load[4], load[5])
		})
	}
}
