package simd

import (
	"encoding/binary"
	"math"
	"slices"
)

const (
	// SmallBucket is the most values in a bucket that [PutSmallBuckets] takes.
	SmallBucket = 15
	// BucketRoom is the room that it wants for writing one.
	BucketRoom = 256

	roaringCookie = 12346 // of a bitmap without run containers
)

// PutSmallBuckets cuts distinct ascending values into buckets by their high 32
// bits, and writes each as those bits, if T has them, and a portable Roaring
// bitmap of arrays. It stops before a bucket that is not small, that has three
// consecutive values, or that it has no room for. It returns the values, buckets
// and bytes written, and may overwrite the rest of dst.
func PutSmallBuckets[T uint32 | uint64](dst []byte, sorted []T) (done, buckets, size int) {
	wide := Bits[T]() == 64
	if len(dst) >= BucketRoom && len(sorted) > 0 && (wide || len(sorted) <= SmallBucket) {
		done, buckets, size = putSmallBucketsVector(dst, sorted)
	}
	for done < len(sorted) && len(dst)-size >= BucketRoom {
		bucket, containers := nextSmallBucket(sorted[done:])
		if bucket == nil {
			break
		}
		if wide {
			binary.LittleEndian.PutUint32(dst[size:], uint32(uint64(bucket[0])>>32))
			size += 4
		}
		size += putArrays(dst[size:], bucket, containers)
		done, buckets = done+len(bucket), buckets+1
	}
	return done, buckets, size
}

func nextSmallBucket[T uint32 | uint64](sorted []T) (bucket []T, containers int) {
	n, containers := 1, 1
	for ; n < len(sorted) && sorted[n]^sorted[0] <= math.MaxUint32; n++ {
		if n == SmallBucket || n >= 2 && sorted[n]-sorted[n-2] == 2 {
			return nil, 0
		}
		containers += pick(sorted[n]^sorted[n-1] > math.MaxUint16, 1, 0)
	}
	return sorted[:n], containers
}

// putArrays goes backwards, so that the first value of a container has the last
// word on its count and offset.
func putArrays[T uint32 | uint64](dst []byte, bucket []T, containers int) int {
	le, bodies := binary.LittleEndian, 8+8*containers
	le.PutUint64(dst, roaringCookie|uint64(containers)<<32)
	descriptor, others, next := 8+4*containers, 0, ^bucket[len(bucket)-1]
	for i, v := range slices.Backward(bucket) {
		same := v^next <= math.MaxUint16
		descriptor, others, next = descriptor-pick(same, 0, 4), pick(same, others+1, 0), v
		le.PutUint32(dst[descriptor:], uint32(v)>>16|uint32(others)<<16)
		le.PutUint32(dst[descriptor+4*containers:], uint32(bodies+2*i))
		le.PutUint16(dst[bodies+2*i:], uint16(v))
	}
	return bodies + 2*len(bucket)
}
