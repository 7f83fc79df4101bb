package dorisformat

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// The Roaring library shares the portable format with Doris, but picks other
// containers, and starts a 64-bit bitmap with a u64 where Doris has a varint.

// AppendRoaring appends the members of set as a canonical BITMAP value.
func AppendRoaring(dst []byte, set *roaring.Bitmap) ([]byte, error) {
	portable, err := set.ToBytes()
	if err != nil {
		return dst, fmt.Errorf("serializing a Roaring bitmap: %w", err)
	}
	return appendCanonical(dst, append([]byte{flagBitmap32}, portable...))
}

// AppendRoaring64 appends the members of set as a canonical BITMAP value.
func AppendRoaring64(dst []byte, set *roaring64.Bitmap) ([]byte, error) {
	portable, err := set.ToBytes()
	if err != nil {
		return dst, fmt.Errorf("serializing a Roaring bitmap: %w", err)
	}
	value := binary.AppendUvarint([]byte{flagBitmap64}, le.Uint64(portable))
	return appendCanonical(dst, append(value, portable[8:]...))
}

// ToRoaring checks a BITMAP value and returns its members in a new bitmap. It
// fails if any of them needs more than 32 bits.
func ToRoaring(value []byte) (*roaring.Bitmap, error) {
	value, err := appendCanonical(nil, value)
	if err != nil {
		return nil, err
	}
	set := roaring.New()
	switch value[0] {
	case flagSingle32:
		set.Add(le.Uint32(value[1:]))
	case flagBitmap32:
		_, err = set.ReadFrom(bytes.NewReader(value[1:]))
	case flagSingle64, flagBitmap64:
		err = errors.New("the bitmap has members above 2^32-1: read it with ToRoaring64")
	}
	if err != nil {
		return nil, err
	}
	return set, nil
}

// ToRoaring64 checks a BITMAP value and returns its members in a new bitmap.
func ToRoaring64(value []byte) (*roaring64.Bitmap, error) {
	value, err := appendCanonical(nil, value)
	if err != nil {
		return nil, err
	}
	var portable []byte
	switch value[0] {
	case flagEmpty:
		return roaring64.New(), nil
	case flagSingle32:
		return roaring64.BitmapOf(uint64(le.Uint32(value[1:]))), nil
	case flagSingle64:
		return roaring64.BitmapOf(le.Uint64(value[1:])), nil
	case flagBitmap32:
		portable = append(le.AppendUint32(le.AppendUint64(nil, 1), 0), value[1:]...) // one bucket, number 0
	case flagBitmap64:
		buckets, size := binary.Uvarint(value[1:])
		portable = append(le.AppendUint64(nil, buckets), value[1+size:]...)
	}
	set := roaring64.New()
	if _, err := set.ReadFrom(bytes.NewReader(portable)); err != nil {
		return nil, err
	}
	return set, nil
}

func appendCanonical(dst, value []byte) ([]byte, error) {
	return AppendBitmapOr(dst, value, []byte{flagEmpty})
}
