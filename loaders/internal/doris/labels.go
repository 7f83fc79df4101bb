package doris

import (
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

// labelOf names a batch, counted from zero:
//
//	etl_<table>_<digest>_g<generation>_<batch>
//
// All of it is in the ledger before the batch is sent, so every attempt by any
// process uses the same label. It is a variable so that a test can break that rule.
var labelOf = func(run *ledger.Run, batch int) string {
	return fmt.Sprintf("%s_g%d_%d", run.Label, run.Generation, batch+1)
}

var notInLabel = regexp.MustCompile(`[^A-Za-z0-9]+`)

// labelStem digests all that decides which rows each of a run's batches has, and
// the identity of the ledger, which counts the generations.
func labelStem(table connector.TableName, ledgerID string, run *ledger.Run, files []ledger.File) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q %q %q %q %d\n", table, ledgerID, run.Job, run.Target, run.Overwrite, run.Via, run.BatchBytes)
	fmt.Fprintf(digest, "%q %q %q %q\n", run.Definition.Columns, run.Definition.Where, run.Definition.Timezone, run.Definition.ColumnNames)
	for _, f := range files {
		fmt.Fprintf(digest, "%q %d %x\n", f.Path, f.Size, f.Fingerprint)
	}
	return fmt.Sprintf("etl_%.48s_%x", notInLabel.ReplaceAllString(table.Table, "_"), digest.Sum(nil)[:16])
}
