package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// thriftDecoder puts limits on parquet-go's decoder, which allocates whatever
// a list claims and recurses as deep as the input nests. It does so by being
// the reader that the decoder draws from.
type thriftDecoder struct {
	thrift.BytesReader
	decoder *thrift.Decoder
	size    int
	open    []int32 // for each level of nesting, the structs yet to end there
}

var errThriftShape = errors.New("it holds a kind of container that Parquet does not use")

func newThriftDecoder() *thriftDecoder {
	d := &thriftDecoder{BytesReader: new(thrift.CompactProtocol).NewReaderFromBytes(nil)}
	d.decoder = thrift.NewDecoder(d)
	return d
}

// decode fills the struct v, whose strings then share memory with src, and
// returns how many bytes that took.
func (d *thriftDecoder) decode(src []byte, v any) (int, error) {
	d.ResetBytes(src)
	d.size, d.open = len(src), append(d.open[:0], 1)
	err := d.decoder.Decode(v)
	return d.BytesRead(), err
}

func (d *thriftDecoder) ReadField() (thrift.Field, error) {
	field, err := d.BytesReader.ReadField()
	switch last := len(d.open) - 1; {
	case err != nil:
	case field.Type == thrift.STRUCT:
		err = d.enter(1)
	case field.Type == thrift.SET || field.Type == thrift.MAP:
		err = errThriftShape
	case field.Type == thrift.STOP:
		if d.open[last]--; d.open[last] == 0 {
			d.open = d.open[:last]
		}
	}
	return field, err
}

func (d *thriftDecoder) ReadList() (thrift.List, error) {
	list, err := d.BytesReader.ReadList()
	switch {
	case err != nil || list.Size == 0:
	case int(list.Size) > d.size-d.BytesRead():
		err = fmt.Errorf("a list of %d items: %w", list.Size, io.ErrUnexpectedEOF)
	case list.Size > maxFooterList:
		err = overLimit("items in a list", int64(list.Size), maxFooterList)
	case list.Type == thrift.STRUCT:
		err = d.enter(list.Size)
	case list.Type == thrift.LIST || list.Type == thrift.SET || list.Type == thrift.MAP:
		err = errThriftShape
	}
	return list, err
}

// Discard is how the decoder skips a string.
func (d *thriftDecoder) Discard(n int) (int, error) {
	return d.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}

func (d *thriftDecoder) enter(structs int32) error {
	if d.open = append(d.open, structs); len(d.open) > maxThriftDepth {
		return overLimit("levels of nesting", int64(len(d.open)), maxThriftDepth)
	}
	return nil
}
