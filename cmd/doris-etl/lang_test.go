package main

import (
	"path/filepath"
	"testing"

	"github.com/doris-etl/doris-etl/internal/testenv"
)

func TestLanguage(t *testing.T) { runScripts(t, filepath.Join("testdata", "lang"), nil) }

// TestLanguageAgreesWithDuckDB runs the recipes, as the manual has them, and random expressions.
func TestLanguageAgreesWithDuckDB(t *testing.T) {
	if testing.Short() {
		t.Skip("the scripts take several seconds")
	}
	for _, script := range []string{"recipes.py", "expressions.py"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			testenv.Python(t, filepath.Join("testdata", "peers", script), t.TempDir())
		})
	}
}
