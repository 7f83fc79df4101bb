package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"github.com/zeebo/xxh3"

	"github.com/doris-etl/doris-etl/configs"
)

// listingPage is the most entries that S3 lists for one request.
const listingPage = 1000

// objectStore is Amazon S3 or another store that speaks its protocol.
type objectStore struct {
	connect func() (*minio.Core, error)
	reads   chan struct{} // holds a token for each read under way
	tempDir string
}

func newObjectStore(settings configs.S3, tempDir string) *objectStore {
	return &objectStore{
		connect: sync.OnceValues(func() (*minio.Core, error) { return connect(settings) }),
		reads:   make(chan struct{}, MaxRequests),
		tempDir: tempDir,
	}
}

func splitURL(url string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(url, s3Scheme), "/")
	return bucket, key
}

type noObjectError struct{}

func (noObjectError) Error() string { return "no such object or folder" }
func (noObjectError) Unwrap() error { return fs.ErrNotExist }

// entry describes what a listing calls an object: a folder if its key ends in a slash.
func (s *objectStore) entry(url string, info minio.ObjectInfo) Entry {
	e := Entry{Path: url, Size: info.Size, backend: s, tag: info.ETag}
	e.Resolved, e.IsFolder = strings.CutSuffix(url, "/")
	_, e.name = Split(e.Resolved)
	e.stamp = xxh3.HashString(strings.ToLower(e.tag))
	return e
}

func (s *objectStore) head(ctx context.Context, url string) (Entry, error) {
	client, err := s.connect()
	if err != nil {
		return Entry{}, err
	}
	bucket, key := splitURL(url)
	if key == "" || strings.HasSuffix(key, "/") {
		return Entry{}, noObjectError{}
	}
	info, err := client.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return Entry{}, noObjectError{}
	}
	return s.entry(url, info), explain(err)
}

// stat takes a folder to exist if anything is in it. An empty object of the same
// name is how some tools mark one, and keys that may list only a folder are
// denied the news that no object has its name.
func (s *objectStore) stat(ctx context.Context, url string) (Entry, error) {
	object, err := s.head(ctx, url)
	if err == nil && object.Size > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return object, err
	}
	folder := s.entry(strings.TrimSuffix(url, "/")+"/", minio.ObjectInfo{})
	inside, listErr := s.list(ctx, &folder, listingPage)
	switch {
	case len(inside) == listingPage:
		return folder, nil
	case len(inside) > 0:
		folder.inside = inside
		return folder, nil
	case err == nil:
		return object, nil
	}
	return object, cmp.Or(listErr, err)
}

func (s *objectStore) list(ctx context.Context, folder *Entry, limit int) ([]Entry, error) {
	client, err := s.connect()
	if err != nil {
		return nil, err
	}
	bucket, prefix := splitURL(folder.Resolved + "/")
	var entries []Entry
	for info := range client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: prefix, MaxKeys: limit, FetchOwner: new(false)}) {
		switch {
		case info.Err != nil:
			return nil, explain(info.Err)
		case info.Key == prefix: // some tools mark a folder with an empty object
			continue
		case !strings.HasPrefix(info.Key, prefix):
			return nil, fmt.Errorf("the store listed %q, which is not in that folder; check --s3-endpoint and --s3-addressing", info.Key)
		}
		if entries = append(entries, s.entry(s3Scheme+bucket+"/"+info.Key, info)); len(entries) == limit {
			break
		}
	}
	return entries, context.Cause(ctx) // a cancelled listing just ends early
}

func (s *objectStore) fingerprint(file *Entry) (uint64, error) { return file.stamp, nil }

func (s *objectStore) open(ctx context.Context, file *Entry) (Content, error) {
	return object{ctx, s, file}, nil
}

// object sends a request for each read.
type object struct {
	ctx   context.Context // ReadAt takes none
	store *objectStore
	*Entry
}

func (object) Close() error { return nil }

func (o object) ReadAt(dst []byte, offset int64) (int, error) {
	n := int(min(int64(len(dst)), max(o.Size-offset, 0)))
	if err := o.store.read(o.ctx, o.Entry, dst[:n], offset); err != nil {
		return 0, err
	}
	if n < len(dst) {
		return n, io.EOF
	}
	return n, nil
}

// read fills dst from an offset in the object, as it was when it was found.
func (s *objectStore) read(ctx context.Context, object *Entry, dst []byte, offset int64) error {
	select {
	case s.reads <- struct{}{}:
		defer func() { <-s.reads }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	// The library retries a request until its reply begins. A reply that breaks
	// off later is taken up here, from where it broke.
	for try := 1; len(dst) > 0; try++ {
		body, err := s.get(ctx, object, offset, offset+int64(len(dst))-1)
		if err != nil {
			return err
		}
		n, err := io.ReadFull(body, dst)
		_ = body.Close() // it was only read
		if err != nil && try == maxTries {
			return fmt.Errorf("the store's reply broke off %d times: %v", try, err) //nolint:errorlint // callers must not take it for the end of the file
		}
		dst, offset = dst[n:], offset+int64(n)
	}
	return nil
}

func (s *objectStore) get(ctx context.Context, object *Entry, first, last int64) (io.ReadCloser, error) {
	client, err := s.connect()
	if err != nil {
		return nil, err
	}
	var options minio.GetObjectOptions
	if err := errors.Join(options.SetMatchETag(object.tag), options.SetRange(first, last)); err != nil {
		return nil, err
	}
	bucket, key := splitURL(object.Resolved)
	body, info, header, err := client.GetObject(ctx, bucket, key, options)
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusPreconditionFailed, http.StatusNotFound, http.StatusRequestedRangeNotSatisfiable:
		return nil, ErrChanged
	}
	// A gateway may drop either condition, and then sends other bytes as a success.
	whole := first == 0 && info.Size == object.Size
	switch {
	case err != nil:
		return nil, explain(err)
	case !strings.EqualFold(info.ETag, object.tag):
		return nil, errors.Join(ErrChanged, body.Close())
	case !whole && header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/%d", first, last, object.Size):
		return nil, errors.Join(errors.New("the store did not send the range of bytes that was asked for"), body.Close())
	}
	return body, nil
}
