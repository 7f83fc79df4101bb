package dictionary

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// The manifest names the segments that make up a dictionary. Replacing it is
// what commits a change. All numbers, here and in segments, are little-endian.
//
//	magic (8 bytes), format version (4)
//	for each segment, oldest first: its last step (56), its size (8), its directory's checksum (4)
//	the checksum of all the above (4)
const (
	manifestName  = "manifest"
	magic         = "DETLDICT"
	formatVersion = 1

	manifestHeader = len(magic) + 4
	listingBytes   = stepBytes + 8 + 4
)

// checksum is CRC-32C.
func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// listing is what the manifest says of a segment.
type listing struct {
	// The segment has the entries of the steps after before, up to last.
	before, last Step
	size         int64
	checksum     uint32
}

const segmentSuffix = ".segment"

func segmentName(first, last uint64) string {
	return fmt.Sprintf("%08d-%08d%s", first, last, segmentSuffix)
}

func (l *listing) name() string { return segmentName(l.before.Number+1, l.last.Number) }

func (l *listing) keys() uint64 { return l.last.Keys - l.before.Keys }

func encodeManifest(segments []*segment) []byte {
	data := binary.LittleEndian.AppendUint32([]byte(magic), formatVersion)
	for _, s := range segments {
		data = binary.LittleEndian.AppendUint64(s.last.appendTo(data), uint64(s.size))
		data = binary.LittleEndian.AppendUint32(data, s.checksum)
	}
	return binary.LittleEndian.AppendUint32(data, checksum(data))
}

func decodeManifest(data []byte) (listings []listing, err error) {
	end := len(data) - 4
	if end < manifestHeader || !bytes.HasPrefix(data, []byte(magic)) || checksum(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, damaged("its manifest fails its checksum")
	}
	if version := binary.LittleEndian.Uint32(data[len(magic):]); version != formatVersion {
		return nil, fmt.Errorf("it is stored in format %d, and this release of doris-etl knows only format %d", version, formatVersion)
	}
	var before Step
	for rest := data[manifestHeader:end]; len(rest) > 0; rest = rest[listingBytes:] {
		if len(rest) < listingBytes || !readStep(rest).follows(before) {
			return nil, damaged("its manifest lists impossible steps")
		}
		l := listing{before, readStep(rest), int64(binary.LittleEndian.Uint64(rest[stepBytes:])), binary.LittleEndian.Uint32(rest[stepBytes+8:])}
		listings, before = append(listings, l), l.last
	}
	return listings, nil
}
