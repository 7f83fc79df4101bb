package connector

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/pierrec/lz4/v4"

	"github.com/doris-etl/doris-etl/internal/parallel"
)

const uncompressed = "none"

// codecs are the compressions that every release reads, with Doris's names for them.
var codecs = map[string]struct {
	name string
	open func(io.Writer) io.WriteCloser
}{
	"lz4": {"lz4", func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) }},
	"gzip": {"gz", func(w io.Writer) io.WriteCloser {
		z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		return z
	}},
}

// upload is the body of a Stream Load. It yields nothing once its context has
// ended. An [http.Transport] goes on reading for a moment after that, and even
// after it has returned, and the rest of the rows could still commit the load.
type upload struct {
	ctx  context.Context
	dog  *watchdog
	rest io.Reader

	mu       sync.Mutex
	announce func(time.Duration) error // nil once it has been called
	left     int64                     // or Unknown, which makes the body chunked
	whole    bool
	err      error // of announce or rest
}

func newUpload(ctx context.Context, dog *watchdog, b Batch, compression string) *upload {
	u := &upload{ctx: ctx, dog: dog, rest: io.NewSectionReader(b.Data, 0, math.MaxInt64), left: b.Size, announce: b.Announce}
	if b.Size != Unknown {
		u.rest = &exactReader{u.rest, b.Size}
	}
	if codec, ok := codecs[compression]; ok {
		c := &compressor{plain: u.rest, chunk: make([]byte, 256<<10)}
		c.encoder = codec.open(&c.packed)
		u.rest, u.left = c, Unknown
	}
	return u
}

func (u *upload) size() int64 { return u.left }

// begin announces the batch when the backend first asks for it, which it does once it has
// begun the transaction. The lock keeps that from going on after [upload.result].
func (u *upload) begin() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.announce != nil && u.ctx.Err() == nil {
		u.dog.excuse(func() { u.err, u.announce = u.announce(0), nil })
	}
	return u.err
}

func (u *upload) Read(p []byte) (n int, err error) {
	if err := u.begin(); err != nil {
		return 0, err
	}
	if u.ctx.Err() == nil {
		u.dog.excuse(func() {
			err = parallel.Guard(u.ctx, func() (err error) { // this is the transport's goroutine
				n, err = u.rest.Read(p)
				return err
			})
		})
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	ended := err == io.EOF //nolint:errorlint // a failure that wraps it is no end of the rows
	if err != nil && !ended {
		u.err = fmt.Errorf("reading the rows: %w", err)
	}
	if err := cmp.Or(u.err, u.ctx.Err()); err != nil {
		return 0, err
	}
	if u.left != Unknown {
		u.left -= int64(n)
	}
	u.whole = u.left == 0 || ended
	return n, err
}

// result reports whether every byte was handed out, and any failure to read
// them. It is final once the context has ended.
func (u *upload) result() (whole bool, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.whole, u.err
}

// exactReader reads so many bytes, and fails if there are fewer.
type exactReader struct {
	from io.Reader
	left int64
}

func (r *exactReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := io.ReadFull(r.from, p[:min(int64(len(p)), r.left)])
	if r.left -= int64(n); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// compressor compresses as it is read.
type compressor struct {
	plain   io.Reader
	chunk   []byte
	encoder io.WriteCloser // writes to packed; nil after the end
	packed  bytes.Buffer
}

func (c *compressor) Read(p []byte) (int, error) {
	for c.packed.Len() == 0 && c.encoder != nil {
		n, readErr := c.plain.Read(c.chunk)
		_, err := c.encoder.Write(c.chunk[:n])
		if readErr == io.EOF { //nolint:errorlint // a failure that wraps it is no end of the rows
			readErr, c.encoder = c.encoder.Close(), nil
		}
		if err := cmp.Or(err, readErr); err != nil {
			return 0, err
		}
	}
	return c.packed.Read(p)
}
