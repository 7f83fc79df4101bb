package dorisformat

import "math"

// Layout counts the parts that decide the size of a bitmap, or of several together.
// They are floats, so that they can be scaled to a bitmap that was never built.
type Layout struct {
	Members float64
	// Containers and Buckets are how many values the members have without their
	// last 16 and 32 bits.
	Containers, Buckets float64
	// Bodies is the bytes in the containers, without their headers.
	Bodies float64
}

// What the parts of a value take.
const (
	bucketBytes          = 4 + 8 // its high word, a cookie and a count
	containerHeaderBytes = 4 + 4 // its key and count, and its offset
	// MaxBodyBytes is the most that a container's body takes: a bit for each possible member.
	MaxBodyBytes = bitsetBytes
)

// LayoutOf returns the layout of a BITMAP value that this package wrote. It checks nothing.
func LayoutOf(value []byte) Layout {
	var members, containers, buckets, bodies int
	var last uint64
	eachContainer(value, func(c container) {
		if containers++; containers == 1 || c.key>>16 != last {
			buckets, last = buckets+1, c.key>>16
		}
		members, bodies = members+c.count, bodies+min(len(c.body), 2*c.count)
	})
	return Layout{float64(members), float64(containers), float64(buckets), float64(bodies)}
}

// Bytes returns about the size of one value with this layout. It is wide if it has a
// member from 2^32 on.
func (l Layout) Bytes(wide bool) float64 {
	single, size := 5.0, 1+8+containerHeaderBytes*l.Containers+l.Bodies
	if wide {
		single, size = 9, 2+bucketBytes*l.Buckets+containerHeaderBytes*l.Containers+l.Bodies
	}
	if l.Members <= 1 {
		return 1 + (single-1)*l.Members
	}
	return single + (size-single)*min(l.Members-1, 1)
}

// HLLBytes returns about the size of an HLL value of so many distinct hashes.
func HLLBytes(hashes float64) float64 {
	if hashes <= maxExplicit {
		return 1 + min(hashes, 1) + 8*hashes
	}
	if used := Occupied(hashes, registerCount); used <= maxSparse {
		return 5 + 3*used
	}
	return 1 + registerCount
}

// Occupied returns how many of some places are expected to get any of so many
// items, each of which goes to one at random. With 2^32 places, that is the
// number of ids that bitmap_hash still tells apart.
func Occupied(items, places float64) float64 { return -places * math.Expm1(-items/places) }
