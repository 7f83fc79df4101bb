package source

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/internal/testenv"
)

// remoteFile is an object behind a proxy that counts the ranged reads of it.
type remoteFile struct {
	*testenv.S3
	key, url        string
	requests, bytes atomic.Int64
	beforeRead      func()
}

func upload(t *testing.T, content []byte) *remoteFile {
	f := &remoteFile{S3: testenv.NewS3(t), beforeRead: func() {}}
	f.key = f.NewFolder() + "/file"
	f.url = "s3://" + testenv.S3Bucket + "/" + f.key
	if err := f.Put(f.key, content); err != nil {
		t.Fatal(err)
	}
	proxy := f.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		var first, last int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err == nil {
			f.requests.Add(1)
			f.bytes.Add(last - first + 1)
			f.beforeRead()
		}
		store.ServeHTTP(w, r)
	})
	t.Cleanup(proxy.Close)
	for name, value := range testenv.AWSVariables(proxy.URL) {
		t.Setenv(name, value)
	}
	return f
}

// threeColumns has 8 row groups, with 160,000 bytes of each column in each.
func threeColumns(t *testing.T) []byte {
	rows, r := make([]struct{ A, B, C int64 }, 160_000), rand.New(rand.NewPCG(1, 2))
	for i := range rows {
		rows[i].A, rows[i].B, rows[i].C = r.Int64(), r.Int64(), r.Int64()
	}
	return encodeParquet(t, rows, parquet.MaxRowsPerRowGroup(20_000), parquet.PageBufferSize(10_000))
}

// compareWithDisk also checks that the budget gets its memory back.
func compareWithDisk(t *testing.T, f *remoteFile, content []byte, columns ...string) {
	t.Helper()
	var rows [2][]byte
	for i, path := range []string{writeFile(t, filepath.Join(t.TempDir(), "0"), content), f.url} {
		d := divided(t, path, 2, true, columns...)
		parts, err := readParts(t.Context(), d, appendRows)
		if d.Close(); err != nil || d.options.Budget.Used() != 0 {
			t.Fatalf("%s: %d bytes are still charged: %v", path, d.options.Budget.Used(), err)
		}
		rows[i] = bytes.Join(parts, nil)
	}
	if !bytes.Equal(rows[0], rows[1]) || len(rows[0]) == 0 {
		t.Error("the store gave other rows than the disk")
	}
}

func TestRemoteReadsAreFewAndOfTheNeededColumns(t *testing.T) {
	content := threeColumns(t)
	for _, columns := range [][]string{{"B"}, {"A", "B"}} {
		f := upload(t, content)
		compareWithDisk(t, f, content, columns...)
		if most := int64(len(columns)*len(content)/3 + 70_000); f.requests.Load() != 1+8 || f.bytes.Load() > most {
			t.Errorf("%q took %d requests for %d of %d bytes", columns, f.requests.Load(), f.bytes.Load(), len(content))
		}
	}
}

// The proxy answers no read of a group until it has them all.
func TestGroupsAreFetchedAhead(t *testing.T) {
	content := threeColumns(t)
	f := upload(t, content)
	d := divided(t, f.url, 1, true, "A")
	var all sync.WaitGroup
	all.Add(8)
	f.beforeRead = func() { all.Done(); all.Wait() }
	if _, err := readParts(t.Context(), d, appendRows); err != nil {
		t.Error(err)
	}
}

func TestRemoteSharedGroups(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, "testdata/write_wide.py", dir, "260", "9000")
	var columns []string
	for c := range 260 {
		columns = append(columns, fmt.Sprint("s.c", c))
	}
	for _, name := range []string{"wide.parquet", "wide.orc"} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		f := upload(t, content)
		if compareWithDisk(t, f, content, columns...); f.requests.Load() > 100 || f.bytes.Load() > int64(len(content))+1000 {
			t.Errorf("%s took %d requests for %d of %d bytes", name, f.requests.Load(), f.bytes.Load(), len(content))
		}
	}
}

func TestAnObjectReplacedInMidRunIsAnError(t *testing.T) {
	content := threeColumns(t)
	f := upload(t, content)
	d := divided(t, f.url, 2, true, "A")
	content[1000]++
	if err := f.Put(f.key, content); err != nil {
		t.Fatal(err)
	}
	_, err := readParts(t.Context(), d, appendRows)
	if d.Close(); !errors.Is(err, storage.ErrChanged) || !strings.HasPrefix(err.Error(), f.url) || d.options.Budget.Used() != 0 {
		t.Errorf("%d bytes are still charged: %v", d.options.Budget.Used(), err)
	}
}
