package dorisformat_test

import (
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/doris-etl/doris-etl/dorisformat"
)

func TestSplitBitmap(t *testing.T) {
	const limit = 10_000
	random := rand.New(rand.NewPCG(1, 2))
	for _, shape := range []struct {
		members int
		span    uint64
	}{{0, 1}, {1, 1 << 40}, {9, 100}, {200_000, 1 << 19}, {30_000, 1 << 32}, {20_000, 1 << 34}, {5000, 1 << 63}} {
		want, got := roaring64.New(), roaring64.New()
		for range shape.members {
			want.Add(random.Uint64N(shape.span))
		}
		value, err := dorisformat.AppendRoaring64(nil, want)
		if err != nil {
			t.Fatal(err)
		}
		pieces, err := dorisformat.SplitBitmap(value, limit)
		if err != nil || len(pieces) > 1+3*len(value)/limit {
			t.Fatalf("%v: %d bytes make %d pieces: %v", shape, len(value), len(pieces), err)
		}
		for _, piece := range pieces {
			members, err := dorisformat.ToRoaring64(piece)
			if err != nil || len(piece) > limit || !got.IsEmpty() && members.Minimum() <= got.Maximum() {
				t.Fatalf("%v: a piece of %d bytes is too large, damaged or out of order: %v", shape, len(piece), err)
			}
			got.Or(members)
		}
		if !got.Equals(want) {
			t.Errorf("%v: the pieces hold other members", shape)
		}
	}
	if _, err := dorisformat.SplitBitmap([]byte{2, 0}, limit); err == nil {
		t.Error("a damaged value was split")
	}
}
