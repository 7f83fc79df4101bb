package prefetch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

// remote counts what is fetched, and fails once it is broken.
type remote struct {
	content         []byte
	requests, bytes atomic.Int64
	broken          atomic.Bool
}

var errBroken = errors.New("broken")

func (r *remote) ReadAt(dst []byte, offset int64) (int, error) {
	if r.broken.Load() {
		return 0, errBroken
	}
	r.requests.Add(1)
	r.bytes.Add(int64(len(dst)))
	return bytes.NewReader(r.content).ReadAt(dst, offset)
}

func open(t *testing.T, size int) (*remote, *File) {
	r := &remote{content: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(r.content)
	f, err := Open(r, int64(size))
	if err != nil {
		t.Fatal(err)
	}
	return r, f
}

func checkRead(t *testing.T, r *remote, f *File, offset, length int64) {
	t.Helper()
	got, want := make([]byte, length), make([]byte, length)
	n, err := f.ReadAt(got, offset)
	wanted, _ := bytes.NewReader(r.content).ReadAt(want, offset)
	if n != wanted || !bytes.Equal(got, want) || errors.Is(err, io.EOF) != (n < len(got)) {
		t.Fatalf("%d bytes at %d: got %d, want %d: %v", length, offset, n, wanted, err)
	}
}

func TestAnyReadIsRightUnderAnyForecast(t *testing.T) {
	const size = 1 << 20
	r, f := open(t, size)
	for seed := range uint64(100) {
		random, budget := rand.New(rand.NewPCG(seed, 0)), memory.NewBudget(0)
		pool := NewPool(t.Context(), budget, 1<<random.IntN(24), 2)
		var plans []*Plan
		for range 3 {
			extents := make([]column.Extent, random.IntN(6))
			for i := range extents {
				extents[i] = column.Extent{Offset: random.Int64N(size+2000) - 1000, Length: random.Int64N(1<<random.IntN(62)) - 10}
			}
			plans = append(plans, pool.Plan(f, random.IntN(3), extents))
		}
		for _, plan := range plans {
			for i := range 10 {
				if i == 5 {
					plan.Begin()
				}
				checkRead(t, r, f, random.Int64N(size+100), random.Int64N(1<<random.IntN(18)))
			}
			plan.Close()
		}
		if pool.Wait(); budget.Used() != 0 {
			t.Fatalf("seed %d: %d bytes are still charged", seed, budget.Used())
		}
	}
}

func TestLongExtentsAreFetchedOnceInLittleMemory(t *testing.T) {
	const length, step, poolSize = 8 << 20, 50_000, 2 << 20
	r, f := open(t, 4*length)
	budget := memory.NewBudget(0)
	pool := NewPool(t.Context(), budget, poolSize, 1)
	extents := []column.Extent{{Offset: 0, Length: length}, {Offset: 2 * length, Length: length}, {Offset: 0, Length: length}}
	plan := pool.Plan(f, 0, extents)
	plan.Begin()
	for at := int64(0); at < length; at += step {
		for _, e := range extents {
			checkRead(t, r, f, e.Offset+at, min(step, length-at))
		}
		if budget.Used() > poolSize {
			t.Fatalf("%d bytes are held", budget.Used())
		}
	}
	if pool.Wait(); r.bytes.Load() != 2*length+tailSize || budget.Used() != 0 {
		t.Errorf("%d bytes were fetched, and %d are still held", r.bytes.Load(), budget.Used())
	}
}

func TestNearExtentsShareARequest(t *testing.T) {
	r, f := open(t, 2<<20)
	pool := NewPool(t.Context(), memory.NewBudget(0), 32<<20, 1)
	pool.Plan(f, 0, []column.Extent{{Offset: 5000, Length: 100}, {Offset: 0, Length: 100}, {Offset: 1 << 20, Length: 100}})
	pool.Wait()
	checkRead(t, r, f, 5000, 100)
	if r.requests.Load() != 3 || r.bytes.Load() != tailSize+5100+100 {
		t.Errorf("%d requests fetched %d bytes", r.requests.Load(), r.bytes.Load())
	}
}

func TestAFailedFetchReachesItsReader(t *testing.T) {
	r, f := open(t, 1<<20)
	r.broken.Store(true)
	NewPool(t.Context(), memory.NewBudget(0), 32<<20, 1).Plan(f, 0, []column.Extent{{Offset: 0, Length: 100}})
	if _, err := f.ReadAt(make([]byte, 10), 0); !errors.Is(err, errBroken) {
		t.Error(err)
	}
}

type faulty struct{}

func (faulty) ReadAt([]byte, int64) (int, error) { panic("in a fetch") }

func TestAPanicInAFetchFailsOnlyItsJob(t *testing.T) {
	_, f := open(t, 1<<20)
	f.remote = faulty{}
	budget := memory.NewBudget(0)
	var readErr error
	err := parallel.Contain(t.Context(), func(ctx context.Context) error {
		pool := NewPool(ctx, budget, 32<<20, 1)
		defer pool.Wait()
		defer pool.Plan(f, 0, []column.Extent{{Offset: 0, Length: 100}}).Close()
		_, readErr = f.ReadAt(make([]byte, 10), 0)
		return nil
	})
	if fault, ok := errors.AsType[*parallel.PanicError](err); !ok || fault.Value != "in a fetch" || !errors.Is(readErr, err) {
		t.Errorf("the job ended with %v, and the read with %v", err, readErr)
	}
	if budget.Used() != 0 {
		t.Errorf("%d bytes are still charged", budget.Used())
	}
}
