//go:build !(amd64 || arm64) || purego

package simd

const hasAssembly = false
