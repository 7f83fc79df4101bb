package orc

import (
	"fmt"

	"github.com/doris-etl/doris-etl/internal/column"
)

// stripe puts together the readers for one scan.
type stripe struct {
	file   *File
	footer *stripeFooter
	*workspace
}

func (s stripe) fieldReader(field int) (reader, error) {
	at, t := s.file.leaves[field], s.file.fields[field].Type
	nulls := s.nulls(at.column, at.list)
	values, err := s.valueReader(at.column, t, nulls != nil)
	if err != nil {
		return nil, err
	}
	values = s.withNulls(values, nulls)
	if at.list < 0 {
		return values, nil
	}
	if err := s.checkEncoding(at.list, false); err != nil {
		return nil, err
	}
	lists := &listReader{lengths: s.lengths(at.list), elements: values, vector: s.vectors.next(), ends: s.ends.next()}
	return s.withNulls(lists, s.nulls(at.list, -1)), nil
}

// valueReader reads those values of a scalar column that are not NULL.
func (s stripe) valueReader(id int, t column.Type, hasNulls bool) (reader, error) {
	if err := s.checkEncoding(id, t.IsText()); err != nil {
		return nil, err
	}
	switch kind := s.file.footer.types[id].kind; kind {
	case kindBoolean:
		return boolReader{values: s.flags.next().reset(s.boolDecoder(id, streamData))}, nil
	case kindByte:
		return byteReader{values: s.bytes.next().reset(s.byteDecoder(id))}, nil
	case kindShort, kindInt, kindLong, kindDate:
		return integerReader{decode: s.intDecoder(id, streamData, signed), julian: kind == kindDate && s.file.footer.julian}, nil
	case kindFloat, kindDouble:
		return floatReader{data: s.open(id, streamData)}, nil
	case kindDecimal:
		return &decimalReader{data: s.open(id, streamData), scales: s.integers.next().reset(s.intDecoder(id, streamSecondary, signed))}, nil
	case kindTimestamp, kindInstant:
		return s.timestampReader(id, kind == kindTimestamp)
	default:
		if s.footer.columns[id].encoding.isDictionary() {
			return s.dictionaryReader(id, t, hasNulls)
		}
		return s.stringReader(id, streamData), nil
	}
}

func (s stripe) checkEncoding(id int, isText bool) error {
	if e := s.footer.columns[id].encoding; e > encodingDictionaryV2 || e.isDictionary() && !isText {
		return fmt.Errorf("%s is not an encoding of %s", e, &s.file.footer.types[id])
	}
	return nil
}

func (s stripe) open(id int, kind streamKind) *stream {
	return s.stream(s.file.source, s.footer.columns[id].streams[kind])
}

const signed, unsigned = true, false

func (s stripe) intDecoder(id int, kind streamKind, isSigned bool) decoder[int64] {
	if s.footer.columns[id].encoding.usesRLEv2() {
		d := s.rleV2.next()
		d.ResetSource(s.open(id, kind), isSigned)
		return named(kind, d.Read)
	}
	d := s.rleV1.next()
	d.ResetSource(s.open(id, kind), isSigned)
	return named(kind, d.Read)
}

func (s stripe) boolDecoder(id int, kind streamKind) decoder[bool] {
	d := s.boolRLE.next()
	d.ResetSource(s.open(id, kind))
	return named(kind, d.Read)
}

func (s stripe) byteDecoder(id int) decoder[byte] {
	d := s.byteRLE.next()
	d.ResetSource(s.open(id, streamData))
	return named(streamData, d.Read)
}

func (s stripe) lengths(id int) *lookahead[int64] {
	return s.integers.next().reset(s.intDecoder(id, streamLength, unsigned))
}

// named makes a decoder's errors say which stream it reads.
func named[T any](kind streamKind, decode decoder[T]) decoder[T] {
	return func(dst []T) error { return kind.blame(decode(dst)) }
}

func (k streamKind) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s stream: %w", streamNames[k], err)
}
