package main

import "github.com/mmcloughlin/avo/operand"

func init() {
	family("keys",
		onAVX512("mix", "func(hashes, words []uint64) (done int)", []int{64}, mix),
		kernel{
			name: "equalStrings", signature: "func(a, b []byte, aSpans, bSpans *span, n int) (done int)",
			lanes: []int{8}, levels: x86Only, body: func(m machine) { equalStrings(m.(*x86)) },
		},
	)
}

// mix has the constants of simd/keys.go.
func mix(m *x86) {
	hashes, words := m.Base("hashes"), m.Base("words")
	step, first, second := m.repeated(0x9e3779b97f4a7c15), m.repeated(0xbf58476d1ce4e5b9), m.repeated(0x94d049bb133111eb)
	fold := func(x vector, by int) vector { return m.Xor(x, m.ShiftRight(x, by)) }
	sweep(m, "words", []cursor{{hashes, stepBytes}, {words, stepBytes}}, func(offset int) {
		x := m.Add(m.Add(m.Load(at(hashes, offset)), m.Load(at(words, offset))), step)
		x = m.apply(m.VPMULLQ, first, fold(x, 30))
		x = m.apply(m.VPMULLQ, second, fold(x, 27))
		m.Store(fold(x, 31), at(hashes, offset))
	})
}

// equalStrings has no branch on the length of a string that fits a vector, so the
// cache misses of many strings overlap. It stops at a pair that differs, is longer,
// or lies within a vector of the end of its buffer.
func equalStrings(m *x86) {
	i, last, stop := m.Int(0), m.Arg("n"), m.NewLabel("stop")
	m.Advance(last, -1)
	type side struct{ data, limit, spans scalar }
	var sides [2]side
	for k, name := range []string{"a", "b"} {
		sides[k] = side{m.Base(name), m.Len(name), m.Arg(name + "Spans")}
		m.Advance(sides[k].limit, -m.bytes)
	}
	while(m, []atLeast{{last, i}}, func() {
		var lengths [2]scalar
		var texts [2]vector
		for k, s := range sides {
			start, span := m.GP64(), memory{Base: s.spans, Index: i, Scale: 8}
			lengths[k] = m.GP64()
			m.MOVL(span, start.As32())
			m.MOVL(span.Offset(4), lengths[k].As32())
			m.SUBL(start.As32(), lengths[k].As32())
			m.JumpIf(atLeast{s.limit, start}, false, stop)
			texts[k] = m.Load(memory{Base: s.data, Index: start, Scale: 1})
		}
		m.JumpIf(atLeast{lengths[0], m.bytes + 1}, true, stop)
		differing := m.GP64()
		if m.level == avx512 {
			m.KMOVQ(m.compareUnsigned(texts[0], isUnequal, texts[1]), differing)
		} else {
			m.VPMOVMSKB(m.apply(m.VPCMPEQB, texts[0], texts[1]), differing.As32())
			m.NOTQ(differing)
		}
		m.BZHIQ(lengths[0], differing, differing)
		m.XORQ(lengths[0], lengths[1])
		m.ORQ(lengths[1], differing)
		m.JNE(operand.LabelRef(stop))
		m.Advance(i, 1)
	})
	m.Label(stop)
	m.Return("done", i)
}
