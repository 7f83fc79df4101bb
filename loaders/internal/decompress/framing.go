package decompress

import (
	"encoding/binary"
	"errors"
)

var errFraming = errors.New("its block lengths do not add up")

// firstOf tries each decoder in turn. Parquet never specified a framing for LZ4
// or LZO and writers chose differently, with nothing in the file to say which.
func firstOf(decoders ...decoder) decoder {
	return func(dst, src []byte) (n int, err error) {
		for _, decode := range decoders {
			if n, err = decode(dst, src); err == nil {
				break
			}
		}
		return n, err
	}
}

// hadoop reads the framing of Hadoop's BlockCompressorStream, in which lengths
// are big-endian and each chunk is compressed alone:
//
//	stream = block*
//	block  = decompressed length (4 bytes), as many chunks as make up that length
//	chunk  = compressed length (4 bytes), compressed bytes
func hadoop(decodeChunk decoder) decoder {
	return func(dst, src []byte) (int, error) {
		written, blockEnd := 0, 0
		for len(src) >= 4 {
			length := int64(binary.BigEndian.Uint32(src))
			src = src[4:]
			if written == blockEnd {
				if length > int64(len(dst)-written) {
					return 0, errTooLong
				}
				blockEnd += int(length)
				continue
			}
			if length > int64(len(src)) {
				return 0, errFraming
			}
			n, err := decodeChunk(dst[written:blockEnd:blockEnd], src[:length])
			if err != nil {
				return 0, err
			}
			written, src = written+n, src[length:]
		}
		if len(src) > 0 || written != blockEnd {
			return 0, errFraming
		}
		return written, nil
	}
}
