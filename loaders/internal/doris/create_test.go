package doris_test

import (
	"testing"

	"github.com/doris-etl/doris-etl/connector"
)

func TestAMissingTableComesWithItsRemedy(t *testing.T) {
	s := newTrial(t, sums, undivided)
	s.add(days[0])
	s.exec("DROP TABLE db.t")
	s.fails(connector.ErrNoTable, "--create-table")
}
