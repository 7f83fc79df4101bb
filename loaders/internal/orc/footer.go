package orc

import (
	"errors"
	"fmt"
)

// The field numbers in this file are those of orc_proto.proto.

type postscript struct {
	footerLength     uint64
	codec            uint64
	chunkBytes       uint64
	version          []uint64
	statisticsLength uint64
	writerVersion    uint64
	magic            string
}

func (p *postscript) parse(message []byte) error {
	return eachField(message, func(f protoField) error {
		switch f.number {
		case 1:
			p.footerLength = f.value
		case 2:
			p.codec = f.value
		case 3:
			p.chunkBytes = f.value
		case 4:
			return f.eachInteger(func(part uint64) { p.version = append(p.version, part) })
		case 5:
			p.statisticsLength = f.value
		case 6:
			p.writerVersion = f.value
		case 8000:
			p.magic = string(f.bytes)
		}
		return nil
	})
}

// The codes that writers have registered.
const (
	javaWriter   = 0 // also what a file that names no writer has
	cppWriter    = 1
	prestoWriter = 2
	trinoWriter  = 4
)

const julianCalendar = 1

type footer struct {
	stripes   []stripeInfo
	types     []typeNode
	names     int // of struct members, in all types
	rows      uint64
	hasRows   bool
	writer    uint64
	software  string
	encrypted map[uint64]bool // the columns at which encrypted subtrees begin
	julian    bool
}

type stripeInfo struct{ offset, indexLength, dataLength, footerLength, rows uint64 }

func (t *footer) parse(message []byte) error {
	return eachField(message, func(f protoField) error {
		switch f.number {
		case 3:
			return t.parseStripe(f.bytes)
		case 4:
			return t.parseType(f.bytes)
		case 6:
			t.rows, t.hasRows = f.value, true
		case 9:
			t.writer = f.value
		case 10:
			return t.parseEncryption(f.bytes)
		case 11:
			t.julian = f.value == julianCalendar
		case 12:
			t.software = string(f.bytes)
		}
		return nil
	})
}

func (t *footer) parseStripe(message []byte) error {
	if len(t.stripes) == maxStripes {
		return fmt.Errorf("there are more stripes than the limit of %d", maxStripes)
	}
	var s stripeInfo
	err := parseIntegers(message, &s.offset, &s.indexLength, &s.dataLength, &s.footerLength, &s.rows)
	t.stripes = append(t.stripes, s)
	return err
}

var errTooManyColumns = fmt.Errorf("there are more columns than the limit of %d", maxColumns)

func (t *footer) parseType(message []byte) error {
	if len(t.types) == maxColumns {
		return errTooManyColumns
	}
	var node typeNode
	err := eachField(message, func(f protoField) error {
		switch f.number {
		case 1:
			node.kind = kind(f.value)
		case 2: // the children's ids follow from their order
			return f.eachInteger(func(uint64) { node.children++ })
		case 3:
			if t.names++; t.names > maxColumns {
				return errTooManyColumns
			}
			node.names = append(node.names, string(f.bytes))
		case 4:
			node.length = f.value
		case 5:
			node.precision = f.value
		case 6:
			node.scale = f.value
		}
		return nil
	})
	t.types = append(t.types, node)
	return err
}

func (t *footer) parseEncryption(message []byte) error {
	const variants = 3
	if t.encrypted == nil {
		t.encrypted = make(map[uint64]bool)
	}
	return eachField(message, func(f protoField) error {
		if f.number != variants {
			return nil
		}
		var root uint64
		if err := parseIntegers(f.bytes, &root); err != nil {
			return err
		}
		if root >= maxColumns {
			return errTooManyColumns
		}
		t.encrypted[root] = true
		return nil
	})
}

// checkStripes makes sure that the stripes follow one another and end by end.
func (t *footer) checkStripes(end uint64) error {
	var position, rows uint64
	for i, s := range t.stripes {
		if s.offset < position {
			return fmt.Errorf("stripe %d overlaps the one before it", i)
		}
		position = 0
		for _, length := range [...]uint64{s.offset, s.indexLength, s.dataLength, s.footerLength} {
			if length > end-position {
				return fmt.Errorf("stripe %d reaches past the file's data: part of the file is missing", i)
			}
			position += length
		}
		if s.rows > maxStripeRows {
			return overLimit(fmt.Sprint("stripe ", i), s.rows, maxStripeRows, "rows")
		}
		rows += s.rows
	}
	if t.hasRows && rows != t.rows {
		return errors.New("the stripes' rows do not add up to the file's")
	}
	return nil
}
