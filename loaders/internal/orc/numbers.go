package orc

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/calendar"
	"github.com/doris-etl/doris-etl/simd"
)

// fixedSize is part of each reader whose values never cut a batch short.
type fixedSize struct{}

func (fixedSize) fit(n int) (int, error) { return n, nil }

type boolReader struct {
	fixedSize
	values *lookahead[bool]
}

func (r boolReader) read(v *column.Vector, n int) error {
	values, err := r.values.take(n)
	v.Words = column.Resize(v.Words, len(values))
	for i, value := range values {
		v.Words[i] = column.BoolWord(value)
	}
	return err
}

type byteReader struct {
	fixedSize
	values *lookahead[byte]
}

func (r byteReader) read(v *column.Vector, n int) error {
	values, err := r.values.take(n)
	v.Words = column.Resize(v.Words, len(values))
	for i, value := range values {
		v.Words[i] = int64(int8(value))
	}
	return err
}

// integerReader reads integers of 16 bits and more, and dates. All are stored alike.
type integerReader struct {
	fixedSize
	decode decoder[int64]
	julian bool
}

func (r integerReader) read(v *column.Vector, n int) (err error) {
	if v.Words, err = r.decode.appendTo(v.Words, n); err != nil || v.Type.Kind == column.Int64 {
		return err
	}
	limit := int64(math.MaxInt32)
	if v.Type.Kind == column.Int16 {
		limit = math.MaxInt16
	}
	if least, most := simd.MinMax(v.Words); least < -limit-1 || most > limit {
		return fmt.Errorf("values from %d to %d do not fit the type %s", least, most, v.Type)
	}
	if r.julian {
		calendar.RebaseDays(v.Words)
	}
	return nil
}

type floatReader struct {
	fixedSize
	data *stream
}

func (r floatReader) read(v *column.Vector, n int) error {
	size := 8
	if v.Type.Kind == column.Float32 {
		size = 4
	}
	data, err := r.data.take(n * size)
	if err != nil {
		return streamData.blame(err)
	}
	v.Words = column.Resize(v.Words, n)
	if size == 8 {
		for i := range v.Words {
			v.Words[i] = int64(binary.LittleEndian.Uint64(data[8*i:]))
		}
		return nil
	}
	for i := range v.Words {
		v.Words[i] = int64(math.Float64bits(float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))))
	}
	return nil
}
