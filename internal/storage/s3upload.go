package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/minio/minio-go/v7"

	"github.com/doris-etl/doris-etl/internal/scratch"
)

const (
	uploadThreads = 4
	minPartBytes  = 8 << 20
	maxParts      = 10_000 // S3's limit
)

// upload waits in a temporary file, so that a job that fails sends nothing.
type upload struct {
	*os.File
	ctx         context.Context
	client      *minio.Client
	bucket, key string
}

// create finds early what it can of the reasons why the upload would fail.
func (s *objectStore) create(ctx context.Context, url string) (draft, error) {
	client, err := s.connect()
	if err != nil {
		return nil, err
	}
	u := &upload{ctx: ctx, client: client.Client}
	if u.bucket, u.key = splitURL(url); u.key == "" {
		return nil, errors.New("it names a bucket, and no object in it")
	}
	exists, err := client.BucketExists(ctx, u.bucket)
	switch err = explain(err); {
	case errors.Is(err, fs.ErrPermission): // keys may allow writing and nothing else
	case err != nil:
		return nil, err
	case !exists:
		return nil, errNoBucket
	}
	u.File, err = scratch.Create(s.tempDir)
	return u, err
}

func (u *upload) commit() error {
	size, err := u.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	_, err = u.client.PutObject(u.ctx, u.bucket, u.key, io.NewSectionReader(u, 0, size), size, minio.PutObjectOptions{
		// Every store checks an MD5. Not all take a body that is signed chunk by chunk.
		SendContentMd5: true, DisableContentSha256: true,
		ConcurrentStreamParts: true, NumThreads: uploadThreads, PartSize: uint64(max(minPartBytes, size/maxParts+1)),
	})
	return explain(err)
}

func (u *upload) abort() { _ = u.Close() }
