package dorisformat

// The most that a value spends besides its containers' bodies.
const (
	valueOverhead     = 11 // the flag and the number of buckets
	containerOverhead = 20 // its header entries, and those of a bucket that holds nothing else
)

// SplitBitmap checks a BITMAP value and cuts it into canonical values that hold
// ascending ranges of its members. Their union is the value. None has more than
// maxBytes, unless that is less than the 8 KiB that one container can take.
func SplitBitmap(value []byte, maxBytes int) (pieces [][]byte, err error) {
	if value, err = appendCanonical(nil, value); err != nil {
		return nil, err
	}
	if value[0] != flagBitmap32 && value[0] != flagBitmap64 {
		return [][]byte{value}, nil
	}
	var w writer
	size := valueOverhead
	eachContainer(value, func(c container) {
		cost := len(c.body) + containerOverhead
		if size > valueOverhead && size+cost > maxBytes {
			pieces, size = append(pieces, w.finish()), valueOverhead
			w.begin(nil)
		}
		w.add(c)
		size += cost
	})
	return append(pieces, w.finish()), nil
}
