package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
	"github.com/doris-etl/doris-etl/internal/testcluster"
)

func chainIn(t *testing.T, cluster *testcluster.Cluster, name string) *Chain {
	t.Helper()
	client, err := connector.New(cluster.Config)
	check(t, err)
	t.Cleanup(func() { client.Close() })
	chain, err := OpenChain(t.Context(), client, cluster.Database, name)
	check(t, err)
	return chain
}

func wantSteps(t *testing.T, chain *Chain, from int64, want ...Step) {
	t.Helper()
	got, err := chain.Read(t.Context(), from)
	check(t, err)
	if diff := cmp.Diff(append([]Step{}, want...), got); diff != "" {
		t.Error(diff)
	}
}

func TestChainsKeepLongStepsApart(t *testing.T) {
	cluster := testcluster.New(t)
	chain, other := chainIn(t, cluster, `it's \ 北`), chainIn(t, cluster, "other")
	steps := []Step{{1, "a", bytes.Repeat([]byte("北'\\\t."), partBytes/3)}, {2, "b", []byte("short")}}
	check(t, chain.Claim(t.Context(), steps...))
	wantSteps(t, chain, 1, steps...)
	wantSteps(t, chain, 2, steps[1])
	wantSteps(t, other, 1)
}

func TestOneClaimantWins(t *testing.T) {
	cluster := testcluster.New(t)
	chain := chainIn(t, cluster, "race")
	outcomes := make([]error, 6)
	var racers sync.WaitGroup
	for i := range outcomes {
		racers.Go(func() { outcomes[i] = chain.Claim(t.Context(), Step{1, fmt.Sprint(i), []byte("x")}) })
	}
	racers.Wait()
	winner := slices.Index(outcomes, nil)
	for i, err := range outcomes {
		if i != winner && !errors.Is(err, ErrLocked) {
			t.Errorf("claimant %d: %v", i, err)
		}
	}
	wantSteps(t, chain, 1, Step{1, fmt.Sprint(winner), []byte("x")})
}

func TestLateClaimLosesAndSpoilsTheWitness(t *testing.T) {
	cluster := testcluster.NewDouble(t, doristest.Options{})
	chain, first := chainIn(t, cluster, "late"), Step{1, "z", []byte("first")}
	remembers := func(want bool) {
		t.Helper()
		if got, err := chain.remembers(t.Context(), chain.label(1)); got != want || err != nil {
			t.Fatalf("got %t, %v", got, err)
		}
	}
	cluster.Double.Inject(doristest.Fault{At: doristest.AfterCommit})
	check(t, chain.Claim(t.Context(), first))
	remembers(true)
	cluster.Double.ForgetLabels(cluster.Database)
	remembers(false)
	if err := chain.Claim(t.Context(), Step{1, "a", []byte("late")}); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v", err)
	}
	remembers(false)
	wantSteps(t, chain, 1, first)
}
