package orc

import (
	"errors"
	"fmt"

	"github.com/doris-etl/doris-etl/internal/column"
)

// streamKind is the format's Stream.Kind. Those after streamSecondary hold indexes.
type streamKind uint64

const (
	streamPresent streamKind = iota
	streamData
	streamLength
	streamDictionary
	_
	streamSecondary
)

var streamNames = [...]string{
	streamPresent: "PRESENT", streamData: "DATA", streamLength: "LENGTH",
	streamDictionary: "DICTIONARY_DATA", streamSecondary: "SECONDARY",
}

// encoding is the format's ColumnEncoding.Kind.
type encoding uint64

const (
	encodingDirect encoding = iota
	encodingDictionary
	encodingDirectV2
	encodingDictionaryV2
)

var encodingNames = [...]string{"DIRECT", "DICTIONARY", "DIRECT_V2", "DICTIONARY_V2"}

func (e encoding) isDictionary() bool { return e == encodingDictionary || e == encodingDictionaryV2 }

func (e encoding) usesRLEv2() bool { return e >= encodingDirectV2 }

func (e encoding) String() string {
	if e >= encoding(len(encodingNames)) {
		return fmt.Sprintf("encoding %d", uint64(e))
	}
	return encodingNames[e]
}

// stripeFooter says how a stripe stores each column.
type stripeFooter struct {
	columns []columnLayout
	zone    string
}

type columnLayout struct {
	encoding       encoding
	dictionarySize uint64
	streams        [streamSecondary + 1]extent // writers may leave out a stream that would be empty
	bytes          int64                       // with the indexes
}

func (f *File) readStripeFooter(part int) (*stripeFooter, error) {
	info := f.footer.stripes[part]
	body := extent{int64(info.offset), int64(info.indexLength + info.dataLength)}
	footer := &stripeFooter{columns: make([]columnLayout, len(f.footer.types))}
	message, err := f.stripeFooterMessage(part)
	if err == nil {
		err = footer.parse(message, body)
	}
	if err != nil {
		return nil, fmt.Errorf("footer of stripe %d: %w", part, err)
	}
	return footer, nil
}

func (f *File) stripeFooterMessage(part int) ([]byte, error) {
	if message, ok := f.stripeFooters.Load(part); ok {
		return message.([]byte), nil
	}
	info := f.footer.stripes[part]
	return f.readMessage(extent{int64(info.offset + info.indexLength + info.dataLength), int64(info.footerLength)})
}

// Forecast gives the streams of the fields, and of the structs and lists around
// them. It reads the stripe's footer, and keeps that for the scan.
func (f *File) Forecast(part int, fields []int) (extents []column.Extent) {
	if len(fields) == 0 {
		return nil
	}
	message, err := f.stripeFooterMessage(part)
	if err != nil {
		return nil // it is for the scan to say so
	}
	f.stripeFooters.Store(part, message)
	footer, err := f.readStripeFooter(part)
	if err != nil {
		return nil
	}
	for _, field := range fields {
		for id := f.leaves[field].column; id >= 0; id = f.footer.types[id].parent {
			for _, place := range footer.columns[id].streams {
				if place.length > 0 {
					extents = append(extents, column.Extent{Offset: place.offset, Length: place.length})
				}
			}
		}
	}
	return extents
}

// parse reads a footer whose streams lie one after another in body.
func (s *stripeFooter) parse(message []byte, body extent) error {
	encodings := 0
	err := eachField(message, func(f protoField) error {
		switch f.number {
		case 1:
			return s.parseStream(f.bytes, &body)
		case 2:
			if encodings++; encodings <= len(s.columns) {
				c := &s.columns[encodings-1]
				return parseIntegers(f.bytes, (*uint64)(&c.encoding), &c.dictionarySize)
			}
		case 3:
			s.zone = string(f.bytes)
		}
		return nil
	})
	if err == nil && encodings != len(s.columns) {
		return fmt.Errorf("it has %d encodings for %d columns", encodings, len(s.columns))
	}
	return err
}

// parseStream takes the next stream from the start of rest.
func (s *stripeFooter) parseStream(message []byte, rest *extent) error {
	var kind, id, length uint64
	if err := parseIntegers(message, &kind, &id, &length); err != nil {
		return err
	}
	switch {
	case id >= uint64(len(s.columns)):
		return fmt.Errorf("a stream belongs to column %d, which the schema lacks", id)
	case length > uint64(rest.length):
		return errors.New("the streams are longer than the stripe")
	}
	c, place := &s.columns[id], rest.cut(int64(length))
	c.bytes += place.length
	if kind < uint64(len(c.streams)) {
		c.streams[kind] = place
	}
	return nil
}
