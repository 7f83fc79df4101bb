package main

import (
	"path/filepath"
	"testing"

	"github.com/doris-etl/doris-etl/internal/testenv"
)

// TestPeers has pyarrow write the input, and other programs judge the output.
// The scripts run the doris-etl that TestMain puts on the path.
func TestPeers(t *testing.T) {
	if testing.Short() {
		t.Skip("the scripts take several seconds")
	}
	for _, script := range []string{"aggregates.py", "outputs.py"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			testenv.Python(t, filepath.Join("testdata", "peers", script), t.TempDir())
		})
	}
}
