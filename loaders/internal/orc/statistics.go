package orc

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
)

// The writer versions that first got something right. Writers other than Java's
// started at utcTimestamps.
const (
	soundStripes  = 1 // HIVE-8732
	utcTimestamps = 6 // ORC-135
	shortDecimals = 7 // ORC-517, a fault of Java's version 6 alone
)

// Timestamps are bounded in milliseconds, and before 1970 may be a second off.
// Writers disagree on whether a wall clock's bounds hold its zone's offset.
const (
	instantSlack   = 2 * column.MicrosPerSecond
	wallClockSlack = 16 * 3600 * column.MicrosPerSecond
)

// The fields of a ColumnStatistics message.
const (
	valueCount          = 1
	integerStatistics   = 2
	doubleStatistics    = 3
	stringStatistics    = 4
	decimalStatistics   = 6
	dateStatistics      = 7
	timestampStatistics = 9
	hasNull             = 10
)

// fieldsByNumber holds the first fields of a message. One that is absent has no number.
type fieldsByNumber [hasNull + 1]protoField

func parseFields(message []byte) (fields fieldsByNumber) {
	err := eachField(message, func(f protoField) error {
		if int(f.number) < len(fields) {
			fields[f.number] = f
		}
		return nil
	})
	if err != nil {
		return fieldsByNumber{}
	}
	return fields
}

// Ranges returns what the statistics of each stripe can be trusted to say.
func (f *File) Ranges(fields []int) ([][]column.Range, error) {
	stripes, err := f.stripeStatistics()
	if err != nil {
		return nil, fmt.Errorf("ORC stripe statistics: %w", err)
	}
	ranges := make([][]column.Range, len(f.footer.stripes))
	for part, stripe := range f.footer.stripes {
		ranges[part] = make([]column.Range, len(fields))
		if stripes == nil {
			continue
		}
		// Told to make no index, Java's writer counted nothing and stored zeros.
		columns := repeated(stripes[part], len(f.footer.types))
		if columns == nil || parseFields(columns[0])[valueCount].value != stripe.rows {
			continue
		}
		for i, field := range fields {
			if at := f.leaves[field]; at.list < 0 && f.fields[field].Unreadable == "" {
				ranges[part][i] = f.rangeOf(field, parseFields(columns[at.column]), stripe.rows)
			}
		}
	}
	return ranges, nil
}

// stripeStatistics returns a message for each stripe, or nil.
func (f *File) stripeStatistics() ([][]byte, error) {
	switch f.footer.writer {
	case javaWriter, cppWriter, prestoWriter, trinoWriter:
	default:
		return nil, nil
	}
	if f.writerVersion < soundStripes || f.statistics.length > maxFooterBytes {
		return nil, nil
	}
	stored := make([]byte, f.statistics.length)
	if err := colfile.ReadAt(f.file, stored, f.statistics.offset); err != nil {
		return nil, err
	}
	// A job can do without statistics that are damaged.
	message, _ := source{bytes.NewReader(stored), f.codec, f.chunkBytes}.readMessage(extent{0, f.statistics.length})
	return repeated(message, len(f.footer.stripes)), nil
}

// repeated returns the values of a message's field 1 if there are n, or else nil.
func repeated(message []byte, n int) (values [][]byte) {
	err := eachField(message, func(f protoField) error {
		if f.number == 1 && len(values) <= n {
			values = append(values, f.bytes)
		}
		return nil
	})
	if err != nil || len(values) != n {
		return nil
	}
	return values
}

func (f *File) rangeOf(field int, statistics fieldsByNumber, rows uint64) (r column.Range) {
	node, count := &f.footer.types[f.leaves[field].column], statistics[valueCount]
	if count.number == 0 {
		return r
	}
	// In a struct, the count may hold members of rows where the struct is NULL.
	if node.parent == 0 {
		r.NoNulls, r.OnlyNulls = count.value == rows, count.value == 0 && statistics[hasNull].value != 0
	}
	bounds := &column.Vector{Type: f.fields[field].Type}
	if count.value > 0 {
		f.appendBounds(bounds, node, &statistics)
	}
	if kind := bounds.Type.Kind; bounds.Len() == 2 {
		r.Bounds = colfile.Bounds(bounds, f.footer.julian && column.Date <= kind && kind <= column.Instant)
	}
	return r
}

// appendBounds adds the least and the greatest value, each if it can be trusted.
func (f *File) appendBounds(v *column.Vector, node *typeNode, statistics *fieldsByNumber) {
	isJava := f.footer.writer == javaWriter
	isReference := isJava || f.footer.writer == cppWriter
	each := func(kind, first int, add func(bound protoField, sign int64)) {
		fields := parseFields(statistics[kind].bytes)
		if fields[first].number != 0 && fields[first+1].number != 0 {
			add(fields[first], -1)
			add(fields[first+1], +1)
		}
	}
	integer := func(bound protoField, _ int64) { v.AppendWord(protowire.DecodeZigZag(bound.value)) }
	switch node.kind {
	case kindByte, kindShort, kindInt, kindLong:
		each(integerStatistics, 1, integer)
	case kindDate:
		each(dateStatistics, 1, integer)
	case kindString, kindVarchar:
		each(stringStatistics, 1, func(bound protoField, sign int64) { appendStringBound(v, bound.bytes, sign) })
	case kindFloat, kindDouble:
		// Bounds leave NaN out, but it shows in the sum.
		if sum := parseFields(statistics[doubleStatistics].bytes)[3]; isReference && sum.number != 0 && !math.IsNaN(math.Float64frombits(sum.value)) {
			each(doubleStatistics, 1, func(bound protoField, _ int64) {
				value := math.Float64frombits(bound.value)
				if node.kind == kindFloat {
					value = float64(float32(value)) // as the values were, after they were counted
				}
				v.AppendWord(int64(math.Float64bits(value)))
			})
		}
	case kindDecimal:
		if isReference && node.precision > 0 && (!isJava || f.writerVersion >= shortDecimals) {
			each(decimalStatistics, 1, func(bound protoField, _ int64) { appendDecimalBound(v, string(bound.bytes)) })
		}
	case kindTimestamp, kindInstant:
		slack := int64(instantSlack)
		if node.kind == kindTimestamp {
			slack = wallClockSlack
		}
		each(timestampStatistics, 3, func(bound protoField, sign int64) {
			if millis := protowire.DecodeZigZag(bound.value); isReference && f.writerVersion >= utcTimestamps && !beyond(millis/1000, maxSeconds) {
				v.AppendWord(1000*millis + sign*slack)
			}
		})
	}
}

// appendStringBound allows for the Java writer, which replaces bytes that are not
// UTF-8, and for the C++ one, which compares only up to a zero byte.
func appendStringBound(v *column.Vector, bound []byte, sign int64) {
	if bytes.ContainsRune(bound, utf8.RuneError) {
		return
	}
	bound, _, hasZero := bytes.Cut(bound, []byte{0})
	data := append(v.Data, bound...) //nolint:gocritic // EndBytes takes it
	if hasZero && sign > 0 {
		data = append(data, 1)
	}
	v.EndBytes(data)
}

func appendDecimalBound(v *column.Vector, text string) {
	whole, fraction, _ := strings.Cut(text, ".")
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction) > int(v.Type.Scale) || len(whole) > column.MaxDigits+1 {
		return
	}
	unscaled, ok := new(big.Int).SetString(whole+fraction+strings.Repeat("0", int(v.Type.Scale)-len(fraction)), 10)
	if ok && unscaled.BitLen() < 8*column.Int128Size {
		var digits [column.Int128Size]byte
		absolute := column.ReadInt128(unscaled.FillBytes(digits[:]))
		v.AppendUnscaled(magnitude{uint64(absolute.Hi), absolute.Lo}.signed(unscaled.Sign() < 0))
	}
}
