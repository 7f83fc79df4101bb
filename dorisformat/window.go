package dorisformat

// A window is one long bitset over consecutive keys, for ids so dense that
// setting their bits beats sorting them.
type window struct {
	firstKey uint64
	bits     []byte
	credit   uint64 // ids taken in that have not yet paid for a key
}

// idsPerKey is the price of widening a window by one key. It keeps the window
// within 16 bytes an id, and is about where reading it costs as much as a sort.
const idsPerKey = bitsetBytes / 16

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
	for _, id := range ids {
		bits[(id-base)/8] |= 1 << (id % 8)
	}
}

func (w *window) writeTo(out *writer) {
	for i := range w.keys() {
		out.addBitset(w.firstKey+i, w.at(w.firstKey+i))
	}
}
