package doris

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/doris-etl/doris-etl/internal/ledger"
)

// SendEarly has even the first row leave before the last is made.
func SendEarly(t testing.TB) {
	before := earlyBytes
	earlyBytes = 1
	t.Cleanup(func() { earlyBytes = before })
}

// BreakLabelRule gives a batch another label each time, as a client does that takes
// labels from the clock.
func BreakLabelRule(t testing.TB) {
	var clock atomic.Int64
	before := labelOf
	labelOf = func(run *ledger.Run, batch int) string {
		return fmt.Sprintf("%s_%d", before(run, batch), clock.Add(1))
	}
	t.Cleanup(func() { labelOf = before })
}
