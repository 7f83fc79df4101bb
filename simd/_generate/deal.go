package main

import "github.com/mmcloughlin/avo/operand"

func init() {
	body := func(m machine) { deal(m.(*x86)) }
	family("deal",
		kernel{name: "dealNarrow", signature: "func(lists [][]uint32, to []uint32, values []uint64) (done int)", lanes: []int{32}, levels: x86Only, body: body},
		kernel{name: "dealWide", signature: "func(lists [][]uint64, to []uint32, values []uint64) (done int)", lanes: []int{64}, levels: x86Only, body: body},
		kernel{name: "prefetch", signature: "func(data []byte)", lanes: []int{8}, levels: x86Only, body: func(m machine) { prefetch(m.(*x86)) }},
	)
}

const cacheLine = 64

func prefetch(m *x86) {
	data, left := m.Base("data"), m.Len("data")
	while(m, []atLeast{{left, 1}}, func() {
		m.PREFETCHT0(at(data, 0))
		m.Advance(data, cacheLine)
		m.Advance(left, -cacheLine)
	})
}

// deal is scalar. What it has over Go is the prefetch: the CPU cannot foresee a
// thousand streams, and without it every new line stalls the stores behind it.
func deal(m *x86) {
	const lengthAt, capacityAt = 8, 16 // in a slice's header
	lists, count, to, values, n := m.Base("lists"), m.Len("lists"), m.Base("to"), m.Base("values"), m.Len("to")
	i, stop := m.Int(0), m.NewLabel("stop")
	last := m.Plus(n, m.Int(-1))
	while(m, []atLeast{{last, i}}, func() {
		list := m.GP64()
		m.MOVL(memory{Base: to, Index: i, Scale: 4}, list.As32())
		m.JumpIf(atLeast{list, count}, true, stop)
		m.LEAQ(memory{Base: list, Index: list, Scale: 2}, list)
		m.LEAQ(memory{Base: lists, Index: list, Scale: 8}, list)
		length := m.LoadInt(at(list, lengthAt))
		m.CMPQ(length, at(list, capacityAt))
		m.JEQ(operand.LabelRef(stop))
		slot, value := m.element(m.LoadInt(at(list, 0)), length), m.LoadInt(memory{Base: values, Index: i, Scale: 8})
		if m.bits == 32 {
			m.MOVL(value.As32(), slot)
		} else {
			m.MOVQ(value, slot)
		}
		m.PREFETCHT0(slot.Offset(cacheLine))
		m.Advance(length, 1)
		m.MOVQ(length, at(list, lengthAt))
		m.Advance(i, 1)
	})
	m.Label(stop)
	m.Return("done", i)
}
