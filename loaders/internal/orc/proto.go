package orc

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMalformed = errors.New("malformed Protocol Buffers message")

// protoField is one field of a message. It holds a number or a byte string; a
// field of the other type reads as zero or empty.
type protoField struct {
	number protowire.Number
	wire   protowire.Type
	value  uint64
	bytes  []byte
}

// eachField visits the fields of a message, up to the first error.
func eachField(message []byte, visit func(protoField) error) error {
	for len(message) > 0 {
		var f protoField
		var n int
		if f.number, f.wire, n = protowire.ConsumeTag(message); n < 0 {
			return errMalformed
		}
		switch message = message[n:]; f.wire {
		case protowire.VarintType:
			f.value, n = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			f.value, n = protowire.ConsumeFixed64(message)
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(message)
		default:
			n = protowire.ConsumeFieldValue(f.number, f.wire, message)
		}
		if n < 0 {
			return errMalformed
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}

// parseIntegers stores fields 1, 2 and so on of a message in dst.
func parseIntegers(message []byte, dst ...*uint64) error {
	return eachField(message, func(f protoField) error {
		if int(f.number) <= len(dst) {
			*dst[f.number-1] = f.value
		}
		return nil
	})
}

// eachInteger visits the values of a repeated field, packed or not.
func (f protoField) eachInteger(visit func(uint64)) error {
	if f.wire == protowire.VarintType {
		visit(f.value)
	}
	for packed := f.bytes; len(packed) > 0; {
		value, n := protowire.ConsumeVarint(packed)
		if n < 0 {
			return errMalformed
		}
		visit(value)
		packed = packed[n:]
	}
	return nil
}
