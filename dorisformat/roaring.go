package dorisformat

import (
	"encoding"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// The Roaring library shares the portable format with Doris, but picks other containers.

// AppendRoaring appends the members of set as a canonical BITMAP value.
func AppendRoaring(dst []byte, set *roaring.Bitmap) ([]byte, error) {
	portable, err := set.ToBytes()
	if err != nil {
		return dst, fmt.Errorf("serializing a Roaring bitmap: %w", err)
	}
	return AppendFromPortable(dst, portable, 32)
}

// AppendRoaring64 appends the members of set as a canonical BITMAP value.
func AppendRoaring64(dst []byte, set *roaring64.Bitmap) ([]byte, error) {
	portable, err := set.ToBytes()
	if err != nil {
		return dst, fmt.Errorf("serializing a Roaring bitmap: %w", err)
	}
	return AppendFromPortable(dst, portable, 64)
}

// ToRoaring checks a BITMAP value and returns its members in a new bitmap. It
// fails if any of them needs more than 32 bits.
func ToRoaring(value []byte) (*roaring.Bitmap, error) {
	set := roaring.New()
	if err := readInto(set, value, 32); err != nil {
		return nil, err
	}
	return set, nil
}

// ToRoaring64 checks a BITMAP value and returns its members in a new bitmap.
func ToRoaring64(value []byte) (*roaring64.Bitmap, error) {
	set := roaring64.New()
	if err := readInto(set, value, 64); err != nil {
		return nil, err
	}
	return set, nil
}

func readInto(set encoding.BinaryUnmarshaler, value []byte, bits int) error {
	portable, err := AppendPortable(nil, value, bits)
	if err != nil {
		return err
	}
	return set.UnmarshalBinary(portable)
}

func appendCanonical(dst, value []byte) ([]byte, error) {
	return AppendBitmapOr(dst, value, []byte{flagEmpty})
}
