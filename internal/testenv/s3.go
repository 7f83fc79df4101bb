package testenv

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The keys and the bucket that .ci/s3 sets up.
const (
	S3Key    = "test-key"
	S3Secret = "test-secret"
	S3Bucket = "tests"
)

// S3 is a real S3 server.
type S3 struct {
	Endpoint *url.URL
	Client   *minio.Client
}

// NewS3 returns the server that TEST_S3_ENDPOINT names, which ".ci/s3 start" runs.
func NewS3(t testing.TB) *S3 {
	t.Helper()
	endpoint, err := url.Parse(os.Getenv("TEST_S3_ENDPOINT"))
	if err != nil || endpoint.Host == "" {
		missing(t, `TEST_S3_ENDPOINT does not name an S3 server; ".ci/s3 start" runs one`)
	}
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: credentials.NewStaticV4(S3Key, S3Secret, "")})
	if err != nil {
		t.Fatal(err)
	}
	return &S3{endpoint, client}
}

// NewFolder returns a key in the bucket below which there is nothing yet.
func (*S3) NewFolder() string { return rand.Text() }

// Put stores an object in the bucket.
func (s *S3) Put(key string, content []byte) error {
	_, err := s.Client.PutObject(context.Background(), S3Bucket, key, bytes.NewReader(content), int64(len(content)),
		minio.PutObjectOptions{DisableContentSha256: true})
	return err
}

// Proxy starts a server in front of this one. Its handler may watch or spoil a
// request, or pass it to store. The caller closes it.
func (s *S3) Proxy(handle func(w http.ResponseWriter, r *http.Request, store http.Handler)) *httptest.Server {
	store := httputil.NewSingleHostReverseProxy(s.Endpoint) // it keeps the Host header, which is signed
	store.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, store) }))
}

// AWSVariables returns the environment in which a client uses the test keys at an
// endpoint, and none of the user's own settings.
func AWSVariables(endpoint string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": S3Key, "AWS_SECRET_ACCESS_KEY": S3Secret,
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_ENDPOINT_URL_S3": "", "AWS_PROFILE": "", "AWS_SESSION_TOKEN": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "",
	}
}
