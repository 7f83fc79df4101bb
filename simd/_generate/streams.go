package main

import "fmt"

func init() {
	var kernels []kernel
	for _, size := range []int{4, 8} {
		const signature = "func(dst, src []byte, n, stride int) (done int)"
		kernels = append(kernels,
			kernel{name: fmt.Sprint("join", size), signature: signature, lanes: []int{8}, body: func(m machine) { transpose(m, size, true) }},
			kernel{name: fmt.Sprint("split", size), signature: signature, lanes: []int{8}, body: func(m machine) { transpose(m, size, false) }},
		)
	}
	family("streams", kernels...)
}

// transpose joins size streams into n elements, or splits elements into streams.
//
// Number the bytes of size vectors. Zipping the first half of the vectors with
// the second rotates each byte's number left by one bit, and a transposition is
// a rotation by as many bits as it takes to number the rows.
func transpose(m machine, size int, join bool) {
	dst, src, left, stride := m.Base("dst"), m.Base("src"), m.Arg("n"), m.Arg("stride")
	streams, elements, rows := dst, src, m.Bytes()
	if join {
		streams, elements, rows = src, dst, size
	}
	inStreams := func(visit func(k int, address memory)) {
		stream := streams
		for k := range size {
			if k > 0 {
				stream = m.Plus(stream, stride)
			}
			visit(k, at(stream, 0))
		}
	}
	inElements := func(visit func(k int, address memory)) {
		for k := range size {
			visit(k, at(elements, k*m.Bytes()))
		}
	}
	from, to := inElements, inStreams
	if join {
		from, to = to, from
	}

	while(m, []atLeast{{left, m.Bytes()}}, func() {
		vectors := make([]vector, size)
		from(func(k int, address memory) { vectors[k] = m.Load(address) })
		for n := 1; n < rows; n *= 2 {
			zipped := make([]vector, size)
			for k := range size / 2 {
				zipped[2*k], zipped[2*k+1] = m.Zip(vectors[k], vectors[k+size/2])
			}
			vectors = zipped
		}
		to(func(k int, address memory) { m.Store(vectors[k], address) })
		m.Advance(streams, m.Bytes())
		m.Advance(elements, size*m.Bytes())
		m.Advance(left, -m.Bytes())
	})
	m.Return("done", m.Minus(m.Arg("n"), left))
}
