package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/testenv"
)

type handler = func(w http.ResponseWriter, r *http.Request, store http.Handler)

func passOn(w http.ResponseWriter, r *http.Request, store http.Handler) { store.ServeHTTP(w, r) }

// throughProxy returns a store whose requests go through handle, and an empty folder.
func throughProxy(t *testing.T, handle handler) (store *Store, folder string) {
	server := testenv.NewS3(t)
	proxy := server.Proxy(handle)
	t.Cleanup(proxy.Close)
	for name, value := range testenv.AWSVariables(proxy.URL) {
		t.Setenv(name, value)
	}
	return New(configs.S3{}, t.TempDir()), "s3://" + testenv.S3Bucket + "/" + server.NewFolder()
}

func randomBytes(n int) []byte {
	content := make([]byte, n)
	must(rand.NewChaCha8([32]byte{}).Read(content))
	return content
}

func TestObjectsAppearWholeOrNotAtAll(t *testing.T) {
	store, folder := throughProxy(t, passOn)
	for _, size := range []int{0, 10, 2*minPartBytes + 1} {
		path, content := fmt.Sprint(folder, "/", size), randomBytes(size)
		abandoned := must(store.Create(t.Context(), path))
		must(abandoned.Write(content))
		abandoned.Abort()
		if _, err := store.Stat(t.Context(), path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("an abandoned draft: %v", err)
		}
		if write(t, store, path, content); !bytes.Equal(must(store.ReadFile(t.Context(), path, int64(size))), content) {
			t.Errorf("%d bytes came back changed", size)
		}
	}
	if _, err := store.ReadFile(t.Context(), folder+"/10", 9); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestFingerprintsOfObjectsCostNoRequest(t *testing.T) {
	var reads atomic.Int64
	store, folder := throughProxy(t, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/file") {
			reads.Add(1)
		}
		store.ServeHTTP(w, r)
	})
	var fingerprints []uint64
	for _, content := range []string{"one", "two", "one"} {
		entry, parent := write(t, store, folder+"/file", []byte(content)), must(store.Stat(t.Context(), folder))
		listed := must(parent.List(t.Context(), 0))[0]
		fingerprints = append(fingerprints, must(entry.Fingerprint()), must(listed.Fingerprint()))
	}
	if f := fingerprints; f[0] != f[1] || f[0] == f[2] || f[0] != f[5] || reads.Load() != 0 {
		t.Errorf("%x after %d reads", f, reads.Load())
	}
}

func TestLongListingsArePaged(t *testing.T) {
	const objects = 1005 // a page has 1,000
	if testing.Short() {
		t.Skip("it uploads many objects")
	}
	store, folder := throughProxy(t, passOn)
	server := testenv.NewS3(t)
	for i := range objects {
		if err := server.Put(fmt.Sprint(strings.TrimPrefix(folder, "s3://"+testenv.S3Bucket+"/"), "/", i), nil); err != nil {
			t.Fatal(err)
		}
	}
	entry, names := must(store.Stat(t.Context(), folder)), map[string]bool{}
	entries := must(entry.List(t.Context(), 0))
	for _, e := range entries {
		names[e.Name()] = true
	}
	if len(entries) != objects || len(names) != objects {
		t.Errorf("%d entries with %d names", len(entries), len(names))
	}
}

// halfWriter drops the connection in the middle of a reply.
type halfWriter struct{ http.ResponseWriter }

func (w halfWriter) Write(b []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(b[:len(b)/2])
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}

func TestReadsSurviveFaultsOrSayWhy(t *testing.T) {
	busy := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	broken := func(w http.ResponseWriter, r *http.Request, store http.Handler) { store.ServeHTTP(halfWriter{w}, r) }
	content := randomBytes(100_000)
	// rewritten answers as a gateway that has dropped one of the request's conditions.
	rewritten := func(header, value string) handler {
		return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			reply := httptest.NewRecorder()
			store.ServeHTTP(reply, r)
			reply.Header().Set(header, value)
			maps.Copy(w.Header(), reply.Header())
			w.WriteHeader(reply.Code)
			_, _ = reply.Body.WriteTo(w)
		}
	}
	for _, c := range []struct {
		name   string
		fault  handler
		faults int64
		want   string
	}{
		{"busy for a while", busy, 1, ""},
		{"replies that break off", broken, maxTries - 1, ""},
		{"replies that always break off", broken, 100, "broke off 6 times"},
		{"another range", rewritten("Content-Range", "bytes 0-99998/100000"), 1, "did not send the range"},
		{"another version", rewritten("Etag", `"0123"`), 1, "changed while the job was running"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var reads atomic.Int64
			store, folder := throughProxy(t, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
				if r.Header.Get("Range") != "" && reads.Add(1) <= c.faults {
					c.fault(w, r, store)
				} else {
					store.ServeHTTP(w, r)
				}
			})
			entry, got := write(t, store, folder+"/file", content), make([]byte, len(content)-1)
			_, err := must(entry.Open(t.Context())).ReadAt(got, 1)
			if c.want == "" && (err != nil || !bytes.Equal(got, content[1:])) || c.want != "" && !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("after %d requests: %v", reads.Load(), err)
			}
		})
	}
}

func TestKeysThatMayListOnlyTheFolder(t *testing.T) {
	var restricted atomic.Bool
	store, folder := throughProxy(t, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if restricted.Load() && r.Method == http.MethodHead {
			w.WriteHeader(http.StatusForbidden)
		} else {
			store.ServeHTTP(w, r)
		}
	})
	write(t, store, folder+"/file", []byte("one"))
	restricted.Store(true)
	if entry, err := store.Stat(t.Context(), folder); err != nil || !entry.IsFolder {
		t.Error(err)
	}
}

func TestTheInstanceRoleIsAskedForOnlyOnRequest(t *testing.T) {
	var asked atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1); strings.HasSuffix(r.URL.Path, "/role") {
			fmt.Fprint(w, `{"Code": "Success", "AccessKeyId": "id", "SecretAccessKey": "secret", "Expiration": "2999-01-01T00:00:00Z"}`)
		} else {
			fmt.Fprint(w, "role")
		}
	}))
	defer service.Close()
	for _, name := range []string{
		"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
	} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.URL)
	if _, err := findKeys(profile{}, false); !errors.Is(err, errNoKeys) || asked.Load() != 0 {
		t.Errorf("after %d requests: %v", asked.Load(), err)
	}
	if keys := must(must(findKeys(profile{}, true)).GetWithContext(nil)); keys.AccessKeyID != "id" {
		t.Errorf("got the key %q", keys.AccessKeyID)
	}
}

// Signing a URL needs no request once the region is known.
func TestWhereEachStoreHasItsBuckets(t *testing.T) {
	for name, value := range testenv.AWSVariables("") {
		t.Setenv(name, value)
	}
	for settings, want := range map[configs.S3]string{
		{Region: "eu-west-1"}:  "https://logs.s3.dualstack.eu-west-1.amazonaws.com/key",
		{Region: "cn-north-1"}: "https://logs.s3.dualstack.cn-north-1.amazonaws.com.cn/key",
		{Region: "r", Endpoint: "oss-cn-hangzhou.aliyuncs.com"}:                 "https://logs.oss-cn-hangzhou.aliyuncs.com/key",
		{Region: "r", Endpoint: "cos.ap-beijing.myqcloud.com"}:                  "https://logs.cos.ap-beijing.myqcloud.com/key",
		{Region: "r", Endpoint: "http://minio:9000/"}:                           "http://minio:9000/logs/key",
		{Region: "r", Endpoint: "store.test", Addressing: configs.VirtualStyle}: "https://logs.store.test/key",
	} {
		client := must(connect(settings))
		got := must(client.PresignedGetObject(t.Context(), "logs", "key", stallTimeout, url.Values{}))
		if got.RawQuery = ""; got.String() != want {
			t.Errorf("%+v: got %s, want %s", settings, got, want)
		}
	}
}
