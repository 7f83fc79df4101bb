package dictionary

import (
	"context"
	"encoding/binary"
	"flag"
	"math/bits"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

var (
	benchKeys   = flag.Int("keys", 5_000_000, "the size of the benchmark's dictionary")
	benchRows   = flag.Int("rows", 30_000_000, "the rows of the benchmark's large jobs")
	benchMemory = flag.Int64("memory", 2048, "the benchmark's budget in MiB")
)

// appendDevice appends the 25-byte key of a user.
func appendDevice(v *column.Vector, user int) {
	const nibbles, letters = 0x0f0f0f0f0f0f0f0f, 0x6161616161616161
	random := uint64(user) * 0x9e3779b97f4a7c15
	data := binary.LittleEndian.AppendUint64(append(v.Data, "device-id"...), random&nibbles+letters)
	v.EndBytes(binary.LittleEndian.AppendUint64(data, random>>4&nibbles+letters))
}

// anyUser picks one of so many users for a row, several times as fast as math/rand.
func anyUser(row, users int) int {
	high, low := bits.Mul64(uint64(row)*0x9e3779b97f4a7c15, uint64(row)^0xbf58476d1ce4e5b9)
	user, _ := bits.Mul64((high^low)*0x94d049bb133111eb, uint64(users))
	return int(user)
}

// runJob records rows, assigns ids and plays them, on all cores.
func runJob(b *testing.B, d *Dictionary, rows int, appendKey func(v *column.Vector, row int)) {
	const partRows = 1 << 20
	n := d.NewNumbering()
	defer n.Close()
	tapes, workers := make([]Tape, (rows+partRows-1)/partRows), make([]parallel.Worker, d.resources.Workers)
	for i := range workers {
		recorder, keys := n.Recorder(), new(column.Vector)
		workers[i] = func(_ context.Context, part int) (err error) {
			for row, end := part*partRows, min((part+1)*partRows, rows); row < end && err == nil; err = recorder.Add(keys) {
				for keys.Reset(keyType); row < end && len(keys.Spans)+len(keys.Words) < column.BatchRows; row++ {
					appendKey(keys, row)
				}
			}
			tapes[part] = recorder.Cut()
			return err
		}
	}
	check(b, parallel.Run(b.Context(), len(tapes), workers))
	must(n.Assign(b.Context(), nil))
	check(b, parallel.Each(b.Context(), len(tapes), len(workers), func(part int) (err error) {
		var player Player
		for player.Play(tapes[part]); player.Left() > 0 && err == nil; {
			_, err = player.Next(int(min(player.Left(), column.BatchRows)))
		}
		return err
	}))
}

// reportPeakMemory reports the most that the process has had resident so far.
func reportPeakMemory(b *testing.B) {
	status, _ := os.ReadFile("/proc/self/status")
	if match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status); match != nil {
		b.ReportMetric(float64(must(strconv.Atoi(string(match[1])))>>10), "peak-MiB")
	}
}

// BenchmarkLife follows one dictionary. Each part builds on those before it, and
// the times include making the keys.
func BenchmarkLife(b *testing.B) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit((*benchMemory + 48) << 20)) // as the command does
	state, keys, rows := b.TempDir(), *benchKeys, *benchRows
	d := at(b, state, *benchMemory<<20, runtime.GOMAXPROCS(0))
	part := func(name string, run func(b *testing.B)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run(b)
			}
			reportPeakMemory(b)
			b.ReportMetric(float64(must(List(state))[0].Bytes>>20), "disk-MiB")
		})
	}
	everyUser := func(v *column.Vector, row int) {
		if row >= keys {
			row = anyUser(row, keys)
		}
		appendDevice(v, row)
	}
	next := keys
	day := func(b *testing.B, rows int) { // a tenth of its users are new
		runJob(b, d, rows, func(v *column.Vector, row int) {
			if row%10 == 0 {
				appendDevice(v, next+row/10)
			} else {
				appendDevice(v, anyUser(row, keys))
			}
		})
		next += (rows + 9) / 10
	}
	read := func(read func(s *Snapshot, use Use) error) func(*testing.B) {
		return func(b *testing.B) {
			s := must(d.Open())
			defer s.Close()
			check(b, read(s, func(*column.Batch) error { return nil }))
		}
	}
	var audience []uint64
	for id := 0; id < keys; id += 1 + anyUser(id, 39) {
		audience = append(audience, uint64(id))
	}

	part("first", func(b *testing.B) {
		check(b, os.RemoveAll(d.path))
		runJob(b, d, rows, everyUser)
	})
	part("again", func(b *testing.B) { runJob(b, d, rows, everyUser) })
	part("day", func(b *testing.B) { day(b, keys/20) })
	part("small", func(b *testing.B) { day(b, 1000) })
	part("audience", read(func(s *Snapshot, use Use) error { return s.Keys(b.Context(), audience, use) }))
	part("export", read(func(s *Snapshot, use Use) error { return s.Entries(b.Context(), 0, s.Head().Number, use) }))
	part("check", read(func(s *Snapshot, _ Use) error { return s.Check(b.Context()) }))
}

func BenchmarkIntegerKeys(b *testing.B) {
	for b.Loop() {
		runJob(b, at(b, b.TempDir(), *benchMemory<<20, runtime.GOMAXPROCS(0)), *benchRows, func(v *column.Vector, row int) {
			v.Type = idType
			v.AppendWord(int64(anyUser(row, *benchKeys)) * 0x1e3779b97f4a7c15)
		})
	}
}

func BenchmarkImport(b *testing.B) {
	for b.Loop() {
		m := at(b, b.TempDir(), *benchMemory<<20, runtime.GOMAXPROCS(0)).NewImport()
		keys, ids := new(column.Vector), new(column.Vector)
		for user := 0; user < *benchKeys; check(b, m.Add(keys, ids)) {
			ids.Reset(idType)
			for keys.Reset(keyType); user < *benchKeys && keys.Len() < column.BatchRows; user++ {
				appendDevice(keys, user)
				ids.AppendWord(3 * int64(user))
			}
		}
		must(m.Commit(b.Context(), nil))
		m.Close()
	}
}
