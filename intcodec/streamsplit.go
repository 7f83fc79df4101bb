package intcodec

import "github.com/doris-etl/doris-etl/simd"

// AppendByteStreamSplit appends src, which holds elements of size bytes, in
// Parquet's BYTE_STREAM_SPLIT encoding: the first byte of every element, then
// the second byte of every element, and so on.
func AppendByteStreamSplit(dst, src []byte, size int) []byte {
	if size <= 0 || len(src)%size != 0 {
		panic("intcodec: the input is not a whole number of elements")
	}
	dst, streams := extend(dst, len(src))
	simd.SplitStreams(streams, src, size, len(src)/size)
	return dst
}

// DecodeByteStreamSplit fills dst with elements of size bytes, starting with
// element number first. src must be all of the encoded bytes and no more,
// because its length says where each stream begins.
func DecodeByteStreamSplit(dst, src []byte, size, first int) error {
	if size <= 0 || len(src)%size != 0 {
		return corruptf("%d bytes do not split into %d streams", len(src), size)
	}
	count := len(src) / size
	if first < 0 || len(dst)/size > count-first {
		return ErrTruncated
	}
	simd.JoinStreams(dst, src[first:], size, count)
	return nil
}
