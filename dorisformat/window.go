package dorisformat

// A window is one long bitset over consecutive keys, for ids so dense that
// setting their bits beats sorting them.
type window struct {
	firstKey uint64
	bits     []byte
	credit   uint64 // ids taken in that have not yet paid for a key
}

// idsPerKey is the price of widening a window by one key. It keeps the window
// within 8 bytes an id, and is about where reading it costs as much as a sort.
const idsPerKey = bitsetBytes / 8

func (w *window) reset() { w.bits, w.credit = w.bits[:0], 0 }

func (w *window) keys() uint64 { return uint64(len(w.bits) / bitsetBytes) }

func (w *window) at(key uint64) *bitset {
	return (*bitset)(w.bits[(key-w.firstKey)*bitsetBytes:])
}

// cover widens the window to take ids that lie in the given keys, or reports
// that they are too few for that.
func (w *window) cover(minKey, maxKey uint64, ids int) bool {
	had := w.keys()
	if had == 0 {
		w.firstKey = minKey
	} else {
		minKey, maxKey = min(minKey, w.firstKey), max(maxKey, w.firstKey+had-1)
	}
	keys, credit := maxKey-minKey+1, w.credit+uint64(ids)
	price := (keys - had) * idsPerKey
	if price > credit {
		return false
	}
	// Widening downwards moves every bit, so go further while the credit lasts.
	if minKey < w.firstKey {
		extra := min(minKey, had/2, (credit-price)/idsPerKey)
		minKey, keys, price = minKey-extra, keys+extra, price+extra*idsPerKey
	}
	// Repeats must not save up for a window that is nearly all gaps.
	w.credit = min(credit-price, keys*idsPerKey)
	if keys > had {
		below, size := int(w.firstKey-minKey)*bitsetBytes, len(w.bits)
		w.bits, _ = extend(w.bits, int(keys-had)*bitsetBytes)
		if below > 0 {
			copy(w.bits[below:], w.bits[:size])
			clear(w.bits[:below])
		}
		clear(w.bits[below+size:])
		w.firstKey = minKey
	}
	return true
}

// setBits adds ids that the window covers.
func setBits[T id](w *window, ids []T) {
	bits, base := w.bits, T(w.firstKey<<16)
	set := func(id T) { bits[(id-base)/8] |= bitOf[id%8] }
	// Ascending ids keep changing the same byte, each waiting for the last.
	// Taking them from four places in turn lets the changes overlap.
	n := len(ids) / 4
	a, b, c, d := ids[:n], ids[n:][:n], ids[2*n:][:n], ids[3*n:][:n]
	for i := range a {
		set(a[i])
		set(b[i])
		set(c[i])
		set(d[i])
	}
	for _, id := range ids[4*n:] {
		set(id)
	}
}

// bitOf saves a shift by a variable, which is slow on baseline amd64.
var bitOf = [8]byte{1, 2, 4, 8, 16, 32, 64, 128}

func (w *window) writeTo(out *writer) {
	for i := range w.keys() {
		out.addBitset(w.firstKey+i, w.at(w.firstKey+i))
	}
}
