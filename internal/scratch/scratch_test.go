package scratch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNothingIsLeftBehind(t *testing.T) {
	dir := t.TempDir()
	file, err := Create(dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.WriteString("rows"); err != nil || file.Close() != nil {
		t.Fatalf("cannot use the file: %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the folder still has %v", left)
	}
	if _, err := Create(filepath.Join(dir, "missing")); err == nil || !strings.Contains(err.Error(), "--temp-dir") {
		t.Errorf("got error %v for a missing folder", err)
	}
}
