package simd

// HybridRuns decodes whole runs of Parquet's RLE/bit-packed hybrid, and returns
// the values and bytes that it has done. The rest of dst may have been written to.
//
// It is a head start for its twin, the HybridDecoder of package intcodec, to
// which it always leaves some of dst. It stops at a run that is damaged, very
// long or near the end of either slice, and does nothing at the level Off.
func HybridRuns(dst []uint32, src []byte, width int) (n, size int) {
	checkPacked[uint32](nil, 0, width)
	if width == 0 {
		return 0, 0
	}
	valueBytes := PackedLen(1, width)
	return hybridRunsVector(dst, src, layoutOf[uint32](lowBitFirst, width), valueBytes, lowBits(8*valueBytes), lowBits(width))
}
