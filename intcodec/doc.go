// Package intcodec turns integers into bytes and back, in the encodings of
// Parquet, ORC and FastLanes, with the vector kernels of package simd.
//
// The caller owns every buffer. Encoders append to a slice and return it.
// Decoders fill a slice that the caller provides, so nothing is allocated on
// the word of the input, and they need no padding after it.
//
// Input may be damaged or hostile: a decoder then returns an error that wraps
// [ErrCorrupt], and what it has written is meaningless. An encoder panics only
// on a mistake in the program, such as a bit width that the type cannot have.
package intcodec
