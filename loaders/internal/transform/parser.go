package transform

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/expr"
)

const hexRemedy = "send values that may hold tabs or line breaks, and all bytes, through hex()"

// Parser turns blocks into batches, for one goroutine.
type Parser struct {
	declared []expr.Declaration
	fields   []field
	// starts has the place of each field of a block, and then the block's end.
	starts []uint32
	batch  column.Batch
}

// field is a column that is used.
type field struct {
	index   int // in a row
	texts   column.Vector
	convert converter
}

// NewParser returns a parser of rows with the declared columns, whose batches have
// those at the used indexes. The others are only counted.
func NewParser(declared []expr.Declaration, used []int, zone *time.Location) *Parser {
	p := &Parser{declared: declared, batch: column.Batch{Columns: make([]*column.Vector, len(used))}}
	for _, index := range used {
		p.fields = append(p.fields, field{index: index, convert: newConverter(declared[index], zone)})
	}
	return p
}

// Parse passes the rows of a block to use. It makes an [expr.RowError] say which row
// of the stream it is about.
func (p *Parser) Parse(b *Block, use func(*column.Batch) error) error {
	first, err := 0, p.split(b)
	for err == nil && first < b.lines {
		if err = p.fill(b.text, first, min(b.lines-first, column.BatchRows)); err == nil {
			err = use(&p.batch)
		}
		if err == nil {
			first += p.batch.Rows
		}
	}
	if fault, ok := errors.AsType[*expr.RowError](err); ok {
		return fmt.Errorf("row %d: %w", b.before+int64(first+fault.Row)+1, fault.Err)
	}
	return err
}

// split finds the fields, and checks that each row has as many as were declared.
func (p *Parser) split(b *Block) error {
	width := len(p.declared)
	if b.before == 0 && bytes.HasPrefix(b.text, []byte("\uFEFF")) {
		return &expr.RowError{Err: errors.New("it starts with a byte order mark, which would become part of a value; remove it")}
	}
	if bytes.Count(b.text, []byte{'\t'}) != b.lines*(width-1) {
		return p.diagnose(b.text)
	}
	p.starts = column.Resize(p.starts, b.lines*width+1)
	findFields(p.starts, b.text)
	for i := width; i < len(p.starts); i += width {
		if end := p.starts[i]; b.text[end-1] != '\n' || end > 1 && b.text[end-2] == '\r' {
			return p.diagnose(b.text)
		}
	}
	return nil
}

// findFields sets starts to zero and the place after each tab and line feed, for which
// it has just the room.
func findFields(starts []uint32, text []byte) {
	const ones, low7, gather = 0x01010101_01010101, 0x7f7f7f7f_7f7f7f7f, 0x00020408_10204081
	starts[0] = 0
	for at, n := 0, 1; at < len(text); at += padding {
		var found uint64
		step := (*[padding]byte)(text[at : at+padding])
		for i := 0; i < padding; i += 8 {
			// A sum carries into a byte's high bit if the byte is at least 9, and at least 11.
			word := binary.LittleEndian.Uint64(step[i:])
			low := word & low7
			between := (low + ones*(0x80-'\t')) &^ (low + ones*(0x80-'\n'-1) | word | low7)
			found = found>>8 | between*gather&(0xff<<56)
		}
		if left := len(text) - at; left < padding {
			found &= 1<<left - 1
		}
		for ; found != 0; found &= found - 1 {
			starts[n] = uint32(at + bits.TrailingZeros64(found) + 1)
			n++
		}
	}
}

// diagnose returns the error for the first line that is not a row.
func (p *Parser) diagnose(text []byte) error {
	fault := new(expr.RowError)
	for line := range bytes.Lines(text) {
		switch fields := bytes.Count(line, []byte{'\t'}) + 1; {
		case bytes.HasSuffix(line, []byte("\r\n")):
			fault.Err = errors.New("it ends in a carriage return, as Windows lines and Spark's base64() do; " + hexRemedy)
		case fields == len(p.declared):
			fault.Row++
			continue
		case fields == 1 && bytes.IndexByte(line, 1) >= 0:
			fault.Err = errors.New(`its fields are separated by the byte 0x01; write ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' on both sides of USING`)
		default:
			fault.Err = fmt.Errorf("it has %d fields, but --input declares %d; %s", fields, len(p.declared), hexRemedy)
		}
		break
	}
	return fault
}

// fill makes the batch of some rows.
func (p *Parser) fill(text []byte, first, rows int) (err error) {
	width := len(p.declared)
	p.batch.Rows = rows
	for i := range p.fields {
		f := &p.fields[i]
		cut(&f.texts, text, p.starts[first*width+f.index:], width, rows)
		if p.batch.Columns[i], err = f.convert(&f.texts); err == nil {
			continue
		}
		if fault, ok := errors.AsType[*expr.RowError](err); ok {
			fault.Err = fmt.Errorf("%s is %.40q, %w", p.declared[f.index].Name, f.texts.Bytes(fault.Row), fault.Err)
		}
		return err
	}
	return nil
}

// cut makes v every so many fields of text, in the same memory.
func cut(v *column.Vector, text []byte, starts []uint32, every, rows int) {
	v.Reset(column.Type{Kind: column.String})
	v.Data, v.Spans = text[:len(text)+padding/2], column.Resize(v.Spans, rows)
	for row := range v.Spans {
		span := column.Span{Start: starts[row*every], End: starts[row*every+1] - 1}
		if text[span.Start] == '\\' && string(text[span.Start:span.End]) == `\N` {
			if len(v.Nulls) == 0 {
				v.Nulls = append(v.Nulls, make([]bool, rows)...)
			}
			v.Nulls[row], span = true, column.Span{}
		}
		v.Spans[row] = span
	}
}
