package main

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
)

// arm64 is the machine for NEON.
type arm64 struct {
	function
	listing
}

func assembleNEON(variants []variant) string {
	var out strings.Builder
	for _, v := range variants {
		m := &arm64{function: newFunction(v), listing: newListing()}
		v.body(m)
		m.emit("RET")
		fmt.Fprintf(&out, "\n// func %s%s\n", v.symbol(), strings.TrimPrefix(v.declared(), "func"))
		fmt.Fprintf(&out, "TEXT ·%s(SB), NOSPLIT, $0-%d\n%s", v.symbol(), m.args.Bytes(), m.text())
	}
	return out.String()
}

// sizeField is the lane size as instructions encode it.
func (m *arm64) sizeField() int { return bits.TrailingZeros(uint(m.bits / 8)) }

// arranged writes the lane size in place of .T.
func (m *arm64) arranged(format string) string {
	return strings.ReplaceAll(format, ".T", fmt.Sprintf(".%c%d", "BHSD"[m.sizeField()], 128/m.bits))
}

// apply emits an instruction with a new vector as its last operand.
func (m *arm64) apply(format string, sources ...any) vector {
	dst := m.XMM()
	m.emit(m.arranged(format), append(sources, dst)...)
	return dst
}

// compute is apply for a scalar.
func (m *arm64) compute(format string, sources ...any) scalar {
	dst := m.GP64()
	m.emit(format, append(sources, dst)...)
	return dst
}

// Go's assembler lacks these instructions. They are in the Arm architecture's
// group "Advanced SIMD three same", here with size and registers left zero.
var threeSame = map[string]int{"CMGT": 0x4e203400, "SMAX": 0x4e206400, "SMIN": 0x4e206c00, "USHL": 0x6e204400}

func (m *arm64) encode(name string, a, b vector) vector {
	dst, opcode := m.XMM(), threeSame[name]|m.sizeField()<<22
	m.emitFunc([]any{b, a, dst}, func(r []any) string {
		word := opcode | r[0].(int)<<16 | r[1].(int)<<5 | r[2].(int)
		return fmt.Sprintf("\tWORD $%#x // %s ", word, name) + fmt.Sprintf(m.arranged("V%d.T, V%d.T, V%d.T"), r...)
	})
	return dst
}

// displacement is what goes before the base register of an address.
func displacement(address memory) string {
	address.Base = nil
	return address.Asm()
}

func (m *arm64) Bytes() int      { return 16 }
func (m *arm64) ChunkBytes() int { return 16 }

func (m *arm64) argument(c gotypes.Component) scalar {
	arg := must(c.Resolve())
	load := map[int64]string{1: "MOVBU", 2: "MOVHU", 4: "MOVWU", 8: "MOVD"}[gotypes.Sizes.Sizeof(arg.Type)]
	return m.compute("%s %s, R%d", load, arg.Addr.Asm())
}

func (m *arm64) Arg(name string) scalar  { return m.argument(m.param(name)) }
func (m *arm64) Base(name string) scalar { return m.argument(m.param(name).Base()) }
func (m *arm64) Len(name string) scalar  { return m.argument(m.param(name).Len()) }

func (m *arm64) Return(name string, s scalar) {
	m.emit("MOVD R%d, %s", s, must(m.result(name).Resolve()).Addr.Asm())
}

func (m *arm64) Int(v int) scalar         { return m.compute("MOVD $%d, R%d", v) }
func (m *arm64) Plus(a, b scalar) scalar  { return m.compute("ADD R%d, R%d, R%d", b, a) }
func (m *arm64) Minus(a, b scalar) scalar { return m.compute("SUB R%d, R%d, R%d", b, a) }

func (m *arm64) LoadInt(from memory) scalar {
	return m.compute("MOVD %s(R%d), R%d", displacement(from), from.Base)
}

func (m *arm64) LoadByte(from memory) scalar {
	return m.compute("MOVBU %s(R%d), R%d", displacement(from), from.Base)
}

func (m *arm64) Copy(s scalar) scalar   { return m.compute("MOVD R%d, R%d", s) }
func (m *arm64) Assign(dst, src scalar) { m.emit("MOVD R%d, R%d", src, dst) }
func (m *arm64) Halve(s scalar) scalar  { return m.compute("LSR $1, R%d, R%d", s) }

func (m *arm64) Mask(s scalar, by amount) scalar {
	return m.compute("AND "+amountFormat(by)+", R%d, R%d", by, s)
}

func (m *arm64) Times(s scalar, by amount) scalar {
	if _, ok := by.(scalar); !ok {
		by = m.compute("MOVD $%v, R%d", by)
	}
	return m.compute("MUL R%d, R%d, R%d", s, by)
}

func amountFormat(a amount) string {
	if _, ok := a.(scalar); ok {
		return "R%d"
	}
	return "$%v"
}

func (m *arm64) Advance(s scalar, by amount) {
	if n, ok := by.(int); ok && n < 0 {
		m.emit("SUB $%d, R%d", -n, s)
		return
	}
	m.emit("ADD "+amountFormat(by)+", R%d", by, s)
}

func (m *arm64) Jump(label string) { m.branch("B", label) }

func (m *arm64) JumpIf(c atLeast, holds bool, label string) {
	m.emit("CMP "+amountFormat(c.b)+", R%d", c.b, c.a)
	if holds {
		m.branch("BGE", label)
	} else {
		m.branch("BLT", label)
	}
}

func (m *arm64) Remainder(scalar, func(), ...scalar) {}

func (m *arm64) Load(from memory) vector {
	return m.apply("FMOVQ %s(R%d), F%d", displacement(from), from.Base)
}

func (m *arm64) LoadTable(from memory) vector { return m.Load(from) }

func (m *arm64) LoadWidened(from memory) vector {
	return m.apply("VUXTL V%d.S2, V%d.D2", m.apply("FMOVD %s(R%d), F%d", displacement(from), from.Base))
}

func (m *arm64) LoadChunks(base scalar, offsets []scalar) vector {
	return m.Load(at(m.Plus(base, offsets[0]), 0))
}

func (m *arm64) Store(v vector, to memory) {
	m.emit("FMOVQ F%d, %s(R%d)", v, displacement(to), to.Base)
}

func (m *arm64) Move(dst, src vector)      { m.emit("VMOV V%d.B16, V%d.B16", src, dst) }
func (m *arm64) Zero() vector              { return m.apply("VMOVI $0, V%d.B16") }
func (m *arm64) Broadcast(s scalar) vector { return m.apply("VDUP R%d, V%d.T", s) }
func (m *arm64) First(v vector) scalar     { return m.compute("VMOV V%d.D[0], R%d", v) }

func (m *arm64) onLanes(op string, a, b vector) vector {
	return m.apply(op+" V%d.T, V%d.T, V%d.T", b, a)
}

func (m *arm64) onBytes(op string, a, b vector) vector {
	return m.apply(op+" V%d.B16, V%d.B16, V%d.B16", b, a)
}

func (m *arm64) Add(a, b vector) vector { return m.onLanes("VADD", a, b) }
func (m *arm64) Sub(a, b vector) vector { return m.onLanes("VSUB", a, b) }
func (m *arm64) And(a, b vector) vector { return m.onBytes("VAND", a, b) }
func (m *arm64) Or(a, b vector) vector  { return m.onBytes("VORR", a, b) }
func (m *arm64) Xor(a, b vector) vector { return m.onBytes("VEOR", a, b) }

func (m *arm64) Min(a, b vector) vector {
	if m.bits == 64 {
		return m.ifGreater(a, b, b, a)
	}
	return m.encode("SMIN", a, b)
}

func (m *arm64) Max(a, b vector) vector {
	if m.bits == 64 {
		return m.ifGreater(a, b, a, b)
	}
	return m.encode("SMAX", a, b)
}

func (m *arm64) ifGreater(a, b, then, otherwise vector) vector {
	v := m.encode("CMGT", a, b)
	m.emit("VBSL V%d.B16, V%d.B16, V%d.B16", otherwise, then, v)
	return v
}

func (m *arm64) ShiftLeft(v vector, n int) vector  { return m.apply("VSHL $%d, V%d.T, V%d.T", n, v) }
func (m *arm64) ShiftRight(v vector, n int) vector { return m.apply("VUSHR $%d, V%d.T, V%d.T", n, v) }

func (m *arm64) ShiftEach(counts vector, d direction) func(vector) vector {
	if d == rightward {
		counts = m.Sub(m.Zero(), counts)
	}
	return func(v vector) vector { return m.encode("USHL", v, counts) }
}

func (m *arm64) Slide(v, below vector, n int) vector {
	return m.onBytes(fmt.Sprintf("VEXT $%d,", 16-n*m.bits/8), below, v)
}

func (m *arm64) Zip(a, b vector) (first, second vector) {
	return m.onBytes("VZIP1", a, b), m.onBytes("VZIP2", a, b)
}

func (m *arm64) Shuffle(v, indexes vector) vector {
	return m.apply("VTBL V%d.B16, [V%d.B16], V%d.B16", indexes, v)
}

func (m *arm64) ShuffleOrZero(v, indexes vector) vector { return m.Shuffle(v, indexes) }
