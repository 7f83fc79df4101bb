package intcodec

import (
	"errors"
	"fmt"
	"io"
)

const (
	// maxRunValues is the most values in one run of any ORC encoding.
	maxRunValues = 512

	// MaxORCRunBytes is the size of the longest run in any ORC encoding: an
	// RLEv2 Patched Base run whose header, base, values and patches are all
	// as large as they can be.
	MaxORCRunBytes = 4 + 8 + maxRunValues*8 + maxPatches*8
)

// A Source supplies a stream that is not in memory all at once, such as one
// that is decompressed chunk by chunk. A [bufio.Reader] whose size is at least
// [MaxORCRunBytes] is a Source.
type Source interface {
	// Peek returns the unread bytes without consuming them: at least n, or
	// else fewer and the reason, which is io.EOF at the end of the stream.
	// Returning more than n saves calls. The bytes must stay valid until the
	// next call of either method. n is at most MaxORCRunBytes.
	Peek(n int) ([]byte, error)
	// Discard consumes the first n of the bytes that Peek returned.
	Discard(n int) (int, error)
}

// A runDecoder decodes the run at the start of src, which is not empty, and
// returns its number of values and of bytes. It may overwrite all of dst. Its
// error wraps ErrTruncated if src ends before the run does.
type runDecoder[T any] func(dst *[maxRunValues]T, src []byte, signed bool) (count, size int, err error)

// runReader turns a stream of runs into any number of values at a time.
type runReader[T any] struct {
	source Source // nil if window is the whole stream
	window []byte
	used   int // bytes of window already decoded
	signed bool

	// Runs are decoded straight into the caller's slice, except near its end,
	// where they pass through spare.
	spare   [maxRunValues]T
	pending []T
}

func (r *runReader[T]) reset(source Source, window []byte, signed bool) {
	r.source, r.window, r.used, r.signed, r.pending = source, window, 0, signed, nil
}

func (r *runReader[T]) read(dst []T, encoding string, decode runDecoder[T]) error {
	for {
		n := copy(dst, r.pending)
		dst, r.pending = dst[n:], r.pending[n:]
		if len(dst) == 0 {
			return nil
		}
		for len(dst) >= maxRunValues {
			count, err := r.next((*[maxRunValues]T)(dst), decode)
			if err != nil {
				return fmt.Errorf("%s: %w", encoding, err)
			}
			dst = dst[count:]
		}
		if len(dst) > 0 {
			count, err := r.next(&r.spare, decode)
			if err != nil {
				return fmt.Errorf("%s: %w", encoding, err)
			}
			r.pending = r.spare[:count]
		}
	}
}

// next decodes one run, and turns to the source only if the window ends first.
func (r *runReader[T]) next(dst *[maxRunValues]T, decode runDecoder[T]) (count int, err error) {
	var peekErr error
	for refilled := false; ; refilled = true {
		if r.used < len(r.window) {
			count, size, err := decode(dst, r.window[r.used:], r.signed)
			if err == nil {
				r.used += size
				return count, nil
			}
			if !errors.Is(err, ErrTruncated) {
				return 0, err
			}
		}
		if refilled || r.source == nil {
			break
		}
		peekErr = r.refill()
	}
	if peekErr != nil && !errors.Is(peekErr, io.EOF) {
		return 0, peekErr
	}
	return 0, ErrTruncated
}

func (r *runReader[T]) refill() (err error) {
	used := r.used
	r.window, r.used = nil, 0
	if used > 0 {
		if _, err := r.source.Discard(used); err != nil {
			return err
		}
	}
	r.window, err = r.source.Peek(MaxORCRunBytes)
	return err
}

// intRunReader is what the decoders of both integer encodings share.
type intRunReader struct{ runs runReader[int64] }

// Reset starts on a stream that is all in src. Signed values are zigzagged in
// the stream; an unsigned value above math.MaxInt64 comes out as its 64 bits.
func (d *intRunReader) Reset(src []byte, signed bool) { d.runs.reset(nil, src, signed) }

// ResetSource is like Reset for a stream that src supplies. The decoder reads
// ahead, so src is its alone until the next reset.
func (d *intRunReader) ResetSource(src Source, signed bool) { d.runs.reset(src, nil, signed) }
