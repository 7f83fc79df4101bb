package memory

import (
	"bytes"
	"slices"
	"sync"
	"testing"
)

func TestBlocksAreCountedAndNeverShared(t *testing.T) {
	const users, each = 4, 40 // more than one region
	budget, held := NewBudget(1<<20), make([][][]byte, users)
	var group sync.WaitGroup
	for user := range held {
		group.Go(func() {
			for range each {
				budget.Give([][]byte{append(budget.Take(), "used"...)})
				held[user] = append(held[user], append(budget.Take(), bytes.Repeat([]byte{byte(user)}, BlockSize)...))
			}
		})
	}
	group.Wait()
	budget.Charge(5)
	if want := int64(users*each*BlockSize + 5); budget.Used() != want {
		t.Errorf("%d bytes are used, want %d, although the limit is lower", budget.Used(), want)
	}
	for user, blocks := range held {
		for _, block := range blocks {
			if cap(block) != BlockSize || bytes.Count(block, []byte{byte(user)}) != BlockSize {
				t.Fatal("a block was not empty, or was written by another")
			}
		}
		budget.Give(blocks)
	}
	if budget.Charge(-5); budget.Used() != 0 {
		t.Errorf("%d bytes are still used", budget.Used())
	}
}

func TestArenaReusesWhatItFrees(t *testing.T) {
	budget := NewBudget(1 << 30)
	arena := NewArena(budget)
	fill := func() {
		for range 64 {
			Alloc[uint64](arena, BlockSize/8)
		}
		arena.Free()
	}
	if allocations := testing.AllocsPerRun(3, fill); allocations > 0 {
		t.Errorf("%v allocations after the first round", allocations)
	}
	var all [][]uint32
	for n := 1; n <= BlockSize/4; n = 2*n + 1 {
		all = append(all, append(Alloc[uint32](arena, n), slices.Repeat([]uint32{uint32(n)}, n)...))
	}
	for _, s := range all {
		if cap(s) != len(s) || int(slices.Min(s)) != len(s) || int(slices.Max(s)) != len(s) {
			t.Errorf("the slice of %d values overlaps another", len(s))
		}
	}
	if arena.Size() != 2*BlockSize || budget.Used() != 2*BlockSize {
		t.Errorf("the arena has %d bytes and the budget counts %d, want two blocks", arena.Size(), budget.Used())
	}
}
