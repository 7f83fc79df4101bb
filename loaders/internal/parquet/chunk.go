package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// A data page has an entry for each value, NULL and empty list, in three parts:
//
//	repetition levels | definition levels | the values, without the NULLs
//
// Version 1 compresses all three and puts a length before each kind of levels.
// Version 2 compresses only the values and has the lengths in its header.

// plainDictionary is what older writers put for PLAIN in a dictionary page, and
// for RLE_DICTIONARY in a data page.
const plainDictionary format.Encoding = 2

// chunkReader decodes a chunk in pieces. A piece is a vector of entries from one
// page, and lasts until the next piece or page.
type chunkReader struct {
	leaf     *leaf
	pages    pageReader
	unopened int64 // entries after the current page
	left     int   // entries of the current page not yet read

	repetitions, definitions levelDecoder

	coded      bool // the current page is
	codes      intcodec.HybridDecoder
	dictionary dictionary
	flatDecoder

	piece      column.Vector // a view of denseCodes
	denseCodes []uint32
	nulls      []bool
	withNulls  column.Vector
}

func (r *chunkReader) reset(f *File, l *leaf, group *rowGroup) error {
	c := &group.Chunks[l.chunk]
	switch {
	case c.OtherFile != "":
		return fmt.Errorf("its data is in another file, %q", c.OtherFile)
	case c.Meta.Type != l.physical:
		return fmt.Errorf("it is stored as %s, but the schema says %s", c.Meta.Type, l.physical)
	case c.Meta.Entries < group.Rows || c.Meta.Entries > group.Rows && !l.List:
		return fmt.Errorf("it has %d values for %d rows", c.Meta.Entries, group.Rows)
	}
	r.leaf, r.unopened, r.left, r.dictionary.vector = l, c.Meta.Entries, 0, nil
	r.repetitions.highest, r.definitions.highest = uint32(column.BoolWord(l.List)), l.valueLevel
	return r.pages.reset(f, &c.Meta)
}

func (r *chunkReader) exhausted() bool { return r.left == 0 && r.unopened == 0 }

// advance opens pages until the current one has entries left.
func (r *chunkReader) advance() error {
	for r.left == 0 {
		err := r.pages.next()
		switch h := &r.pages.header; {
		case err != nil:
		case h.Type == format.DictionaryPage && h.Dictionary.Valid:
			err = r.openDictionary(&h.Dictionary.V)
		case h.Type == format.DataPage && h.Data.Valid:
			err = r.openV1(&h.Data.V)
		case h.Type == format.DataPageV2 && h.DataV2.Valid:
			err = r.openV2(&h.DataV2.V)
		case h.Type != format.IndexPage:
			err = fmt.Errorf("bad page header: type %d (%s) without its details", h.Type, h.Type)
		}
		if r.pages.giveBack(); err != nil {
			return err
		}
	}
	return nil
}

func (r *chunkReader) openDictionary(h *format.DictionaryPageHeader) error {
	switch {
	case r.dictionary.vector != nil:
		return errors.New("a dictionary page is out of place")
	case h.NumValues < 0 || h.NumValues > maxDictionaryEntries:
		return overLimit("entries in a dictionary", int64(h.NumValues), maxDictionaryEntries)
	case h.Encoding != format.Plain && h.Encoding != plainDictionary:
		return fmt.Errorf("encoding %d (%s) is not supported for a dictionary", h.Encoding, h.Encoding)
	}
	body, err := r.pages.body(0)
	if err != nil {
		return err
	}
	return r.dictionary.decode(r.leaf, body, int(h.NumValues))
}

func (r *chunkReader) openV1(h *format.DataPageHeader) error {
	body, err := r.pages.body(0)
	if err != nil {
		return err
	}
	if body, err = r.repetitions.startV1(body, h.RepetitionLevelEncoding, int(h.NumValues)); err != nil {
		return err
	}
	if body, err = r.definitions.startV1(body, h.DefinitionLevelEncoding, int(h.NumValues)); err != nil {
		return err
	}
	return r.openValues(body, h.Encoding, h.NumValues)
}

func (r *chunkReader) openV2(h *format.DataPageHeaderV2) error {
	stored := len(r.pages.stored)
	repetitions, definitions := int(h.RepetitionLevelsByteLength), int(h.DefinitionLevelsByteLength)
	if repetitions < 0 || definitions < 0 || definitions > stored-repetitions {
		return fmt.Errorf("levels of %d and %d bytes do not fit a page of %d", repetitions, definitions, stored)
	}
	body, err := r.pages.body(repetitions + definitions)
	if err != nil {
		return err
	}
	return errors.Join(
		r.repetitions.start(body[:repetitions]),
		r.definitions.start(body[repetitions:][:definitions]),
		r.openValues(body[repetitions+definitions:], h.Encoding, h.NumValues))
}

func (r *chunkReader) openValues(src []byte, encoding format.Encoding, entries int32) error {
	if entries < 0 || int64(entries) > r.unopened {
		return fmt.Errorf("the page has %d values, but only %d remain in its chunk", entries, r.unopened)
	}
	r.left, r.unopened = int(entries), r.unopened-int64(entries)
	if r.coded = encoding == format.RLEDictionary || encoding == plainDictionary; !r.coded {
		return r.values.reset(r.leaf.storage, encoding, src)
	}
	if r.dictionary.vector == nil { // good enough for a chunk of NULLs
		r.dictionary.set(&column.Vector{Type: r.leaf.Type})
	}
	if len(src) == 0 {
		return r.codes.Reset(nil, 0)
	}
	return r.codes.Reset(src[1:], int(src[0]))
}

// fit cuts n to the entries left in the page, and further if their values might
// go on long after column.BatchBytes. It leaves at least one.
func (r *chunkReader) fit(n int) (int, error) {
	n = min(n, r.left)
	if r.coded {
		return min(n, column.BatchBytes/r.dictionary.longest+1), nil
	}
	return r.values.fit(n)
}

// readRows returns a piece of 1 to n rows of a column that is not a list.
func (r *chunkReader) readRows(n int) (*column.Vector, error) {
	if err := r.advance(); err != nil {
		return nil, err
	}
	n, err := r.fit(n)
	if err != nil {
		return nil, err
	}
	r.left -= n
	if r.definitions.skipHighest(n) {
		return r.readValues(n)
	}
	levels, err := r.definitions.read(n)
	if err != nil {
		return nil, err
	}
	return r.readNullable(levels)
}

// readNullable returns a piece with a value or a NULL for each definition level.
func (r *chunkReader) readNullable(levels []uint32) (*column.Vector, error) {
	r.nulls = column.Resize(r.nulls, len(levels))
	values := len(levels) - simd.MarkLess(r.nulls, levels, r.leaf.valueLevel)
	dense, err := r.readValues(values)
	if err != nil || values == len(levels) {
		return dense, err
	}
	if r.coded {
		r.dictionary.admitNull()
		dense.Dict = r.dictionary.vector
	}
	r.withNulls.Spread(dense, r.nulls)
	return &r.withNulls, nil
}

// readValues returns a piece of n values.
func (r *chunkReader) readValues(n int) (*column.Vector, error) {
	if !r.coded {
		return r.readFlat(r.leaf, n)
	}
	r.denseCodes = column.Resize(r.denseCodes, n)
	if err := r.codes.Read(r.denseCodes); err != nil {
		return nil, err
	}
	r.piece = column.Vector{Type: r.leaf.Type, Dict: r.dictionary.vector, Codes: r.denseCodes}
	return &r.piece, intcodec.CheckCodes(r.denseCodes, r.dictionary.size)
}

// flatDecoder gives stored values the type of their column.
type flatDecoder struct {
	values    valueDecoder
	converted column.Vector
}

func (d *flatDecoder) readFlat(l *leaf, n int) (*column.Vector, error) {
	stored, err := d.values.read(n)
	if err != nil {
		return nil, err
	}
	return l.convert(stored, &d.converted, l.Type)
}
