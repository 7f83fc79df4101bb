package simd

import "encoding/binary"

// PrefixSum replaces each value by prev plus the sum of the values up to and
// including it. It returns the last sum, or prev if there are no values.
func PrefixSum[T Word](values []T, prev T) T {
	if done := prefixSumVector(values, prev); done > 0 {
		values, prev = values[done:], values[done-1]
	}
	for i, v := range values {
		prev += v
		values[i] = prev
	}
	return prev
}

// Differences is the inverse of [PrefixSum]: it sets dst[i] to src[i] less the
// value before it, which for the first is prev. dst may be src itself.
func Differences[T Word](dst, src []T, prev T) {
	dst = dst[:len(src):len(dst)]
	// The kernel gets whole steps only, because it may overwrite the value that
	// the rest go on from.
	if n := len(src) &^ (8*stepBytes/Bits[T]() - 1); n > 0 {
		if last := src[n-1]; differencesVector(dst, src[:n], prev) == n {
			dst, src, prev = dst[n:], src[n:], last
		}
	}
	for i, v := range src {
		dst[i], prev = v-prev, v
	}
}

// DeltaBlocks decodes whole blocks of Parquet's DELTA_BINARY_PACKED, which
// package intcodec describes, going on from the value prev. A block has the
// given number of miniblocks, each of miniblockLen values, a multiple of 32.
//
// It stops at the first block that is damaged, cut short or too long for what is
// left of dst, and returns the values and bytes before it. The rest of dst may
// have been written to.
func DeltaBlocks[T Word](dst []T, src []byte, miniblocks, miniblockLen int, prev T) (n, size int) {
	if miniblocks <= 0 || miniblockLen <= 0 || miniblockLen%32 != 0 {
		panic("simd: not the shape of a delta block")
	}
	blocks := len(dst) / miniblockLen / miniblocks
	if blocks == 0 {
		return 0, 0
	}
	blockLen := miniblocks * miniblockLen
	done, size := deltaBlocksVector(dst, src, layoutOf[T](lowBitFirst, 0), blocks, miniblocks, miniblockLen/8, prev)
	for n = done * blockLen; n < blocks*blockLen; n += blockLen {
		if n > 0 {
			prev = dst[n-1]
		}
		rest, ok := deltaBlockGo(dst[n:n+blockLen], src[size:], miniblocks, miniblockLen, prev)
		if !ok {
			break
		}
		size = len(src) - len(rest)
	}
	return n, size
}

func deltaBlockGo[T Word](dst []T, src []byte, miniblocks, miniblockLen int, prev T) (rest []byte, ok bool) {
	least, n := binary.Varint(src)
	if n <= 0 || len(src)-n < miniblocks {
		return nil, false
	}
	widths, src := src[n:n+miniblocks], src[n+miniblocks:]
	for i, width := range widths {
		size := PackedLen(miniblockLen, int(width))
		if int(width) > Bits[T]() || size > len(src) {
			return nil, false
		}
		Unpack(dst[i*miniblockLen:][:miniblockLen], src, int(width), T(least))
		src = src[size:]
	}
	PrefixSum(dst, prev)
	return src, true
}
