package doris

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/doris-etl/doris-etl/internal/memory"
)

func TestShelfGivesBackWhatItGot(t *testing.T) {
	source := rand.NewChaCha8([32]byte{13})
	random, budget := rand.New(source), memory.NewBudget(1<<30)
	var taken [][]byte
	for range 60 {
		taken = append(taken, budget.Take())
	}
	all := make([]byte, ownBytes+4<<20)
	_, _ = source.Read(all)
	s := &shelf{dir: t.TempDir(), budget: budget}
	for size := 0; size < len(all); {
		if size > ownBytes && len(taken) > 0 && random.IntN(3) == 0 {
			budget.Give(taken[:2])
			taken = taken[2:]
		}
		next := min(size+random.IntN(100_000), len(all))
		if err := s.append(all[size:next]); err != nil {
			t.Fatal(err)
		}
		size = next
		from := max(size-random.IntN(300_000), 0)
		got := make([]byte, random.IntN(size-from+1))
		if err := s.read(got, int64(from)); err != nil || !bytes.Equal(got, all[from:][:len(got)]) {
			t.Fatalf("%d bytes at %d of %d differ: %v", len(got), from, size, err)
		}
	}
	if s.filed == 0 || len(s.lent) == 0 {
		t.Errorf("%d bytes are in the file and %d blocks are lent", s.filed, len(s.lent))
	}
	s.close()
	s.close()
	if budget.Give(taken); budget.Used() != 0 {
		t.Errorf("%d bytes are still out", budget.Used())
	}
}
