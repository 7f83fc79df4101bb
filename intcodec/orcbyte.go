package intcodec

import "encoding/binary"

// ORC's byte RLE and its integer RLEv1 are sequences of groups that each open
// with a control byte, read as signed:
//
//	   0 to 127  a run of control+3 values
//	-128 to  -1  -control literal values
//
// In byte RLE a run is followed by the byte to repeat and literals by
// themselves, so 61 00 is a hundred zeros and fe 44 45 is 0x44, 0x45. Boolean
// RLE packs eight values into a byte, high bit first, and applies byte RLE.
const (
	minRepeat   = 3
	maxRepeat   = minRepeat + 127
	maxLiterals = 128
)

func parseControl(control byte) (count int, isRun bool) {
	if c := int(int8(control)); c < 0 {
		return -c, false
	}
	return int(control) + minRepeat, true
}

// splitRuns divides values between runs and the literals that lie between
// them. runLength measures the run at the start of its argument, and literals
// gets at most limit values at a time.
func splitRuns[T any](values []T, limit int, runLength func([]T) int, run, literals func([]T)) {
	for len(values) > 0 {
		start, length := 0, 0
		for ; start < min(len(values), limit); start++ {
			if n := runLength(values[start:]); n >= minRepeat {
				length = n
				break
			}
		}
		if start > 0 {
			literals(values[:start])
		}
		if length > 0 {
			run(values[start : start+length])
		}
		values = values[start+length:]
	}
}

// repeatLength counts the leading values, up to limit, that equal the first.
func repeatLength[T comparable](values []T, limit int) int {
	n := 1
	for n < min(len(values), limit) && values[n] == values[0] {
		n++
	}
	return n
}

// AppendByteRLE appends values in ORC's byte run-length encoding.
func AppendByteRLE(dst, values []byte) []byte {
	splitRuns(values, maxLiterals,
		func(rest []byte) int { return repeatLength(rest, maxRepeat) },
		func(run []byte) { dst = append(dst, byte(len(run)-minRepeat), run[0]) },
		func(literals []byte) { dst = append(append(dst, byte(-len(literals))), literals...) })
	return dst
}

// A ByteRLEDecoder reads ORC's byte run-length encoding. The zero value is an
// empty stream.
type ByteRLEDecoder struct{ runs runReader[byte] }

// Reset starts on a stream that is all in src.
func (d *ByteRLEDecoder) Reset(src []byte) { d.runs.reset(nil, src, false) }

// ResetSource starts on a stream that src supplies. The decoder reads ahead,
// so src is its alone until the next reset.
func (d *ByteRLEDecoder) ResetSource(src Source) { d.runs.reset(src, nil, false) }

// Read fills dst with the next values. It fails if the stream has fewer.
func (d *ByteRLEDecoder) Read(dst []byte) error {
	return d.runs.read(dst, "byte RLE", decodeByteRun)
}

func decodeByteRun(dst *[maxRunValues]byte, src []byte, _ bool) (count, size int, err error) {
	count, isRun := parseControl(src[0])
	if !isRun {
		if len(src) <= count {
			return 0, 0, ErrTruncated
		}
		return count, 1 + copy(dst[:count], src[1:]), nil
	}
	if len(src) < 2 {
		return 0, 0, ErrTruncated
	}
	eight := uint64(src[1]) * 0x0101010101010101
	for i := 0; i < count; i += 8 {
		binary.LittleEndian.PutUint64(dst[i:], eight)
	}
	return count, 2, nil
}

// AppendBoolRLE appends values in ORC's boolean run-length encoding, padded
// with false to a multiple of eight.
func AppendBoolRLE(dst []byte, values []bool) []byte {
	packed := make([]byte, (len(values)+7)/8)
	for i, v := range values {
		if v {
			packed[i/8] |= 0x80 >> (i % 8)
		}
	}
	return AppendByteRLE(dst, packed)
}

// A BoolRLEDecoder reads ORC's boolean run-length encoding. The zero value is
// an empty stream.
type BoolRLEDecoder struct {
	bytes   ByteRLEDecoder
	packed  [maxRunValues]byte
	pending []bool // the rest of a byte that was read in part
}

// Reset starts on a stream that is all in src.
func (d *BoolRLEDecoder) Reset(src []byte) {
	d.bytes.Reset(src)
	d.pending = nil
}

// ResetSource starts on a stream that src supplies. The decoder reads ahead,
// so src is its alone until the next reset.
func (d *BoolRLEDecoder) ResetSource(src Source) {
	d.bytes.ResetSource(src)
	d.pending = nil
}

// Read fills dst with the next values. It fails if the stream has fewer.
func (d *BoolRLEDecoder) Read(dst []bool) error {
	n := copy(dst, d.pending)
	dst, d.pending = dst[n:], d.pending[n:]
	for len(dst) > 0 {
		packed := d.packed[:min((len(dst)+7)/8, len(d.packed))]
		if err := d.bytes.Read(packed); err != nil {
			return err
		}
		for _, b := range packed {
			if len(dst) < 8 {
				d.pending = boolsOfByte[b][copy(dst, boolsOfByte[b][:]):]
				return nil
			}
			*(*[8]bool)(dst) = boolsOfByte[b]
			dst = dst[8:]
		}
	}
	return nil
}

var boolsOfByte = func() (table [256][8]bool) {
	for b := range table {
		for i := range 8 {
			table[b][i] = b&(0x80>>i) != 0
		}
	}
	return table
}()
