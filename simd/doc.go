// Package simd holds the project's vector kernels and picks, when the program
// starts, the best instruction set that the CPU has: AVX-512, AVX2 or NEON.
//
// Every kernel has a twin in plain Go that gives the same result. The twin is
// what runs on other CPUs and under the build tag purego. The environment
// variable DORIS_ETL_SIMD (avx512, avx2, neon or off) caps the choice.
//
// No kernel touches memory outside the slices that it is given, so none needs
// padding or alignment. Arguments are the caller's to get right: a slice that
// is too short panics, as an index would, unless the kernel has a result ok,
// which is then false. Package intcodec wraps the kernels for bytes that cannot
// be trusted.
package simd

//go:generate go run -C _generate .
