package simd

// JoinStreams fills dst with elements of size bytes. Byte k of element i is
// src[k*stride+i].
func JoinStreams(dst, src []byte, size, stride int) {
	n := len(dst) / size
	for k := range size {
		for i, b := range src[k*stride:][:n] {
			dst[i*size+k] = b
		}
	}
}

// SplitStreams is the inverse of [JoinStreams]: it sets dst[k*stride+i] to
// byte k of element i of src.
func SplitStreams(dst, src []byte, size, stride int) {
	n := len(src) / size
	for k := range size {
		stream := dst[k*stride:][:n]
		for i := range stream {
			stream[i] = src[i*size+k]
		}
	}
}
