package main

func init() {
	family("delta",
		kernel{name: "prefixSum", signature: "func(values []T, prev T) (done int)", lanes: wordLanes, body: prefixSum},
		kernel{name: "differences", signature: "func(dst, src []T, prev T) (done int)", lanes: wordLanes, body: differences},
	)
}

// prefixSum sums within a vector by adding it to itself moved up 1, 2, 4 and 8
// lanes. One vector then waits for the last by a single addition.
func prefixSum(m machine) {
	zero, total := m.Zero(), m.Broadcast(m.Arg("prev"))
	replaceEach(m, func(v vector) vector {
		for n := 1; n < 8*m.Bytes()/m.Bits(); n *= 2 {
			v = m.Add(v, m.Slide(v, zero, n))
		}
		sums := m.Add(v, total)
		m.Move(total, m.Add(total, m.BroadcastLast(v)))
		return sums
	})
}

func differences(m machine) {
	dst, src, prev := m.Base("dst"), m.Base("src"), m.Broadcast(m.Arg("prev"))
	sweep(m, "src", []cursor{{dst, stepBytes}, {src, stepBytes}}, func(offset int) {
		v := m.Load(at(src, offset))
		m.Store(m.Sub(v, m.Slide(v, prev, 1)), at(dst, offset))
		m.Move(prev, v)
	})
}
