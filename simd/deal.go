package simd

// Deal appends each of values, cut to the size of T, to the list that the same
// element of to names. It stops before a value whose list is at its capacity, and
// returns how many it has dealt.
func Deal[T uint32 | uint64](lists [][]T, to []uint32, values []uint64) int {
	values = values[:len(to):len(values)]
	done := 0
	switch lists := any(lists).(type) {
	case [][]uint32:
		done = dealNarrowVector(lists, to, values)
	case [][]uint64:
		done = dealWideVector(lists, to, values)
	}
	for i := done; i < len(to); i++ {
		list := &lists[to[i]]
		n := len(*list)
		if n == cap(*list) {
			return i
		}
		*list = (*list)[:n+1]
		(*list)[n] = T(values[i])
	}
	return len(to)
}

// Prefetch starts to bring data into the cache, and does not wait for it. In plain Go it does nothing.
func Prefetch(data []byte) { prefetchVector(data) }
