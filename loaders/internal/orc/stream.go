package orc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
	"github.com/doris-etl/doris-etl/loaders/internal/decompress"
)

// readBytes is how much of a stream is read from the file at once. It is small
// enough to be in cache still when it is decoded.
const readBytes = 256 << 10

// slackBytes is room past the end of a chunk, which lets zstd copy in wide steps.
const slackBytes = 64

var errShortStream = errors.New("it ends before the last value")

// extent is a range of bytes in the file.
type extent struct{ offset, length int64 }

// cut removes the first n bytes from e and returns them.
func (e *extent) cut(n int64) extent {
	first := extent{e.offset, n}
	e.offset, e.length = e.offset+n, e.length-n
	return first
}

// source is a file and the way its streams are compressed.
type source struct {
	file       io.ReaderAt
	codec      decompress.Codec
	chunkBytes int // the most that a chunk expands to
}

// readMessage returns a footer, decompressed.
func (s source) readMessage(place extent) ([]byte, error) {
	w := newWorkspace()
	defer w.release()
	message, err := w.stream(s, place).Peek(maxFooterBytes + 1)
	switch {
	case err == nil:
		return nil, fmt.Errorf("the footer expands past the limit of %d bytes", maxFooterBytes)
	case errors.Is(err, io.EOF):
		return bytes.Clone(message), nil
	}
	return nil, err
}

// stream gives the bytes of an extent, decompressed. It is an [intcodec.Source].
//
// A compressed stream is a series of chunks, each compressed alone. A chunk has
// a header of three bytes, little-endian: twice its length, plus one if it was
// stored as it is. Values and runs may cross from one chunk into the next.
type stream struct {
	source
	rest    extent  // not yet read from the file
	packed  window  // read, but not yet decompressed
	plain   window  // not yet consumed
	scratch *[]byte // shared by the streams of a workspace
}

// window is a queue of bytes.
type window struct {
	buffer []byte
	start  int
}

func (w *window) bytes() []byte { return w.buffer[w.start:] }

func (w *window) len() int { return len(w.buffer) - w.start }

func (w *window) reset() { w.buffer, w.start = w.buffer[:0], 0 }

// room returns n bytes of space after the queue, for a call of added.
func (w *window) room(n int) []byte {
	if w.start > 0 {
		w.buffer, w.start = append(w.buffer[:0], w.bytes()...), 0
	}
	w.buffer = slices.Grow(w.buffer, n)
	return w.buffer[len(w.buffer):][:n]
}

func (w *window) added(n int) { w.buffer = w.buffer[:len(w.buffer)+n] }

// Peek returns the unread bytes: at least n, or else fewer and the reason.
func (s *stream) Peek(n int) ([]byte, error) {
	var err error
	for err == nil && s.plain.len() < n {
		switch {
		case s.rest.length == 0 && s.packed.len() == 0:
			err = io.EOF
		case s.codec == decompress.None:
			err = s.readInto(&s.plain)
		default:
			err = s.expandChunk()
		}
	}
	return s.plain.bytes(), err
}

// Discard consumes the first n of the bytes that Peek returned.
func (s *stream) Discard(n int) (int, error) {
	s.plain.start += n
	return n, nil
}

// take consumes n bytes, which stay valid until the stream is next used. Memory
// grows with the bytes that are really there, whatever n is.
func (s *stream) take(n int) ([]byte, error) {
	data, err := s.Peek(n)
	if errors.Is(err, io.EOF) {
		return nil, errShortStream
	} else if err != nil {
		return nil, err
	}
	s.plain.start += n
	return data[:n:n], nil
}

func (s *stream) readInto(w *window) error {
	next := s.rest.cut(min(s.rest.length, readBytes))
	if err := colfile.ReadAt(s.file, w.room(int(next.length)), next.offset); err != nil {
		return err
	}
	w.added(int(next.length))
	return nil
}

func (s *stream) takePacked(n int) ([]byte, error) {
	if int64(n-s.packed.len()) > s.rest.length {
		return nil, errors.New("a compressed chunk is longer than its stream")
	}
	for s.packed.len() < n {
		if err := s.readInto(&s.packed); err != nil {
			return nil, err
		}
	}
	data := s.packed.bytes()[:n]
	s.packed.start += n
	return data, nil
}

func (s *stream) expandChunk() error {
	b, err := s.takePacked(3)
	if err != nil {
		return err
	}
	header := int(b[0]) | int(b[1])<<8 | int(b[2])<<16
	chunk, err := s.takePacked(header >> 1)
	if err != nil {
		return err
	}
	room := s.chunkBytes + slackBytes
	switch stored, last := header&1 == 1, s.rest.length == 0 && s.packed.len() == 0; {
	case stored:
	case last: // often the only one, and far smaller than the room that it could need
		*s.scratch = slices.Grow(*s.scratch, room)
		n, err := s.codec.UpTo((*s.scratch)[:room], chunk)
		if err != nil {
			return err
		}
		chunk = (*s.scratch)[:n]
	default:
		n, err := s.codec.UpTo(s.plain.room(room), chunk)
		s.plain.added(n)
		return err
	}
	s.plain.added(copy(s.plain.room(len(chunk)), chunk))
	return nil
}
