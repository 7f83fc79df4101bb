// Package parquet reads Parquet files into column batches.
//
// A file is a series of row groups, then a footer that describes them:
//
//	file      = "PAR1", row group*, footer, footer length (4 bytes), "PAR1"
//	row group = one chunk for each leaf of the schema
//	chunk     = [dictionary page], data page*
//
// The footer and the page headers are Thrift, which parquet-go decodes. The rest
// is done here, in layers: a pageReader finds, checks and decompresses pages, a
// chunkReader decodes pieces of one page, a columnReader joins pieces into whole
// rows, and the scanner lines the columns up.
package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 4 + len(magic)

	// tailSize is the first read from the end of a file. A small file's footer fits in it.
	tailSize = 4 << 10
)

// File is an open Parquet file. It implements [column.File].
type File struct {
	source  io.ReaderAt
	dataEnd int64  // where the footer starts
	encoded []byte // the footer
	footer  footer
	leaves  []leaf
	fields  []column.Field // of the leaves
	parts   []int64
}

var _ column.File = (*File)(nil)

// Open reads the footer of the file of the given size in r.
func Open(r io.ReaderAt, size int64) (*File, error) {
	encoded, err := readFooter(r, size)
	if err != nil {
		return nil, err
	}
	f := &File{source: r, encoded: encoded, dataEnd: size - int64(len(encoded)+trailerSize)}
	if err := f.parseFooter(encoded); err != nil {
		return nil, fmt.Errorf("bad Parquet footer: %w", err)
	}
	return f, nil
}

// Fields lists the columns, with each struct replaced by its members.
func (f *File) Fields() []column.Field { return f.fields }

// Parts gives the number of rows in each row group.
func (f *File) Parts() []int64 { return f.parts }

func readFooter(r io.ReaderAt, size int64) ([]byte, error) {
	tail := make([]byte, min(max(size, 0), tailSize))
	if err := colfile.ReadAt(r, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	switch {
	case bytes.HasSuffix(tail, []byte(encryptedMagic)):
		return nil, errors.New("the Parquet footer is encrypted, which is not supported")
	case len(tail) < len(magic)+trailerSize || !bytes.HasSuffix(tail, []byte(magic)):
		return nil, whyNoFooter(r)
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch {
	case length > size-int64(len(magic)+trailerSize):
		return nil, fmt.Errorf("the file is cut short or damaged: it has %d bytes and claims a Parquet footer of %d", size, length)
	case length > maxFooterBytes:
		return nil, overLimit("bytes in the Parquet footer", length, maxFooterBytes)
	}
	encoded := make([]byte, length)
	missing := max(len(encoded)-len(tail), 0)
	copy(encoded[missing:], tail[max(len(tail)-len(encoded), 0):])
	return encoded, colfile.ReadAt(r, encoded[:missing], size-int64(trailerSize)-length)
}

func whyNoFooter(r io.ReaderAt) error {
	var head [len(magic)]byte
	if colfile.ReadAt(r, head[:], 0) == nil && string(head[:]) == magic {
		return errors.New("the Parquet file has no footer: it is cut short or still being written")
	}
	return errors.New("not a Parquet file: it neither starts nor ends with " + magic)
}

func (f *File) parseFooter(encoded []byte) (err error) {
	if _, err := newThriftDecoder().decode(encoded, &f.footer); err != nil {
		return err
	}
	var chunks int
	if f.leaves, chunks, err = flatten(f.footer.Schema, f.footer.calendars()); err != nil {
		return err
	}
	f.parts = make([]int64, len(f.footer.RowGroups))
	for i, group := range f.footer.RowGroups {
		switch {
		case len(group.Chunks) != chunks:
			return fmt.Errorf("row group %d has %d columns and the schema has %d", i, len(group.Chunks), chunks)
		case group.Rows < 0 || group.Rows > maxGroupRows:
			return overLimit("rows in a row group", group.Rows, maxGroupRows)
		}
		f.parts[i] = group.Rows
	}
	f.fields = make([]column.Field, len(f.leaves))
	sketches, numberings := byColumn[string](&f.footer, column.SketchesProperty), byColumn[column.Numbering](&f.footer, column.NumberingsProperty)
	for i := range f.leaves {
		l := &f.leaves[i]
		if l.Unreadable == "" && slices.ContainsFunc(f.footer.RowGroups, func(g rowGroup) bool { return g.Chunks[l.chunk].Crypto.Valid }) {
			l.Unreadable = "it is encrypted"
		}
		if l.Type.Kind == column.Binary && len(l.Path) == 1 {
			l.Holds = sketchKinds[sketches[l.Path[0]]]
		}
		if len(l.Path) == 1 {
			l.Numbering = numberings[l.Path[0]]
		}
		f.fields[i] = l.Field
	}
	return nil
}

// Describe says how the file is stored.
func (f *File) Describe() (column.Description, error) {
	d := column.Description{Format: fmt.Sprintf("Parquet %d", f.footer.Version), Writer: f.footer.CreatedBy}
	for _, l := range f.leaves {
		s := column.Storage{Type: describeType(l.element)}
		for _, group := range f.footer.RowGroups {
			for _, c := range group.Chunks[l.chunk : l.chunk+l.chunks] {
				s.Bytes += c.Meta.Bytes
				s.Codecs = including(s.Codecs, c.Meta.Codec.String())
				for _, encoding := range c.Meta.Encodings {
					s.Encodings = including(s.Encodings, encoding.String())
				}
			}
		}
		d.Fields = append(d.Fields, s)
	}
	return d, nil
}

func including(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
