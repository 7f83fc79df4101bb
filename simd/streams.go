package simd

// JoinStreams fills dst with elements of size bytes. Byte k of element i is
// src[k*stride+i].
func JoinStreams(dst, src []byte, size, stride int) {
	n, done := checkStreams(dst, src, size, stride), 0
	switch size {
	case 4:
		done = join4Vector(dst, src, n, stride)
	case 8:
		done = join8Vector(dst, src, n, stride)
	}
	dst = dst[done*size:]
	for k := range size {
		for i, b := range src[k*stride:][done:n] {
			dst[i*size+k] = b
		}
	}
}

// SplitStreams is the inverse of [JoinStreams]: it sets dst[k*stride+i] to
// byte k of element i of src.
func SplitStreams(dst, src []byte, size, stride int) {
	n, done := checkStreams(src, dst, size, stride), 0
	switch size {
	case 4:
		done = split4Vector(dst, src, n, stride)
	case 8:
		done = split8Vector(dst, src, n, stride)
	}
	src = src[done*size:]
	for k := range size {
		stream := dst[k*stride:][done:n]
		for i := range stream {
			stream[i] = src[i*size+k]
		}
	}
}

// checkStreams returns the number of elements.
func checkStreams(elements, streams []byte, size, stride int) int {
	n := len(elements) / size
	if n > len(streams) || size > 1 && uint(stride) > uint((len(streams)-n)/(size-1)) {
		panic("simd: the streams are too short for the elements")
	}
	return n
}
