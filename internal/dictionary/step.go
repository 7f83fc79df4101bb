package dictionary

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// Mark identifies a dictionary's history up to one step. The zero Mark is that of
// an empty dictionary, from which every history starts.
type Mark struct {
	Number uint64
	Digest [sha256.Size]byte
}

// String returns the step's number, a colon, and the digest in hexadecimal.
func (m Mark) String() string { return fmt.Sprintf("%d:%x", m.Number, m.Digest) }

// ParseMark reads what [Mark.String] returns.
func ParseMark(text string) (m Mark, err error) {
	number, hexadecimal, _ := strings.Cut(text, ":")
	digest, _ := hex.DecodeString(hexadecimal)
	copy(m.Digest[:], digest)
	if m.Number, err = strconv.ParseUint(number, 10, 64); err != nil || m.String() != text {
		return Mark{}, fmt.Errorf("%.100q is not a dictionary's step and digest", text)
	}
	return m, nil
}

// Step is a dictionary's state after some keys were added. Their ids are at least
// the NextID of the step before, and below this one's.
type Step struct {
	Mark
	// Keys counts those of this and all earlier steps.
	Keys uint64
	// NextID is one above the highest id. It equals Keys unless an import left gaps.
	NextID uint64
}

const stepBytes = 3*8 + sha256.Size

func (s Step) appendTo(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, s.Number)
	dst = binary.LittleEndian.AppendUint64(dst, s.Keys)
	dst = binary.LittleEndian.AppendUint64(dst, s.NextID)
	return append(dst, s.Digest[:]...)
}

func readStep(src []byte) Step {
	return Step{
		Mark: Mark{Number: binary.LittleEndian.Uint64(src), Digest: [sha256.Size]byte(src[24:])},
		Keys: binary.LittleEndian.Uint64(src[8:]), NextID: binary.LittleEndian.Uint64(src[16:]),
	}
}

// follows reports whether s can be a later step than earlier.
func (s Step) follows(earlier Step) bool {
	return s.Number > earlier.Number && s.Keys > earlier.Keys && s.NextID > earlier.NextID && s.NextID <= idLimit &&
		s.Number-earlier.Number <= s.Keys-earlier.Keys && s.Keys-earlier.Keys <= s.NextID-earlier.NextID
}

// then returns the step after s that adds the tallied entries.
func (s Step) then(t tally) Step {
	next := Step{Mark: Mark{Number: s.Number + 1, Digest: s.Digest}, Keys: s.Keys + t.keys, NextID: t.nextID}
	next.Digest = sha256.Sum256(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(next.appendTo(nil), t.low), t.high))
	return next
}

// tally sums up a set of entries, whatever their order.
type tally struct {
	keys, nextID uint64
	low, high    uint64 // the sums of the halves of their hashes
}

// tallier has the space to hash an entry.
type tallier struct{ entry [8 + MaxKeyBytes]byte }

func (t *tallier) of(key []byte, id uint64) tally {
	binary.LittleEndian.PutUint64(t.entry[:], id)
	hash := xxh3.Hash128(t.entry[:8+copy(t.entry[8:], key)])
	return tally{1, id + 1, hash.Lo, hash.Hi}
}

func (t tally) plus(u tally) tally {
	return tally{t.keys + u.keys, max(t.nextID, u.nextID), t.low + u.low, t.high + u.high}
}
