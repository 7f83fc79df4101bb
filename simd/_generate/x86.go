package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is the machine for AVX-512 and AVX2.
type x86 struct {
	*build.Context
	function
	bytes  int
	tables map[string]memory // of the file
	mask   operand.Op        // of the lanes in use, inside Remainder
}

func assembleX86(variants []variant) string {
	ctx, tables := build.NewContext(), map[string]memory{}
	for _, v := range variants {
		m := &x86{Context: ctx, function: newFunction(v), bytes: 32, tables: tables}
		if v.level == avx512 {
			m.bytes = 64
		}
		m.Function(v.symbol())
		m.Attributes(attr.NOSPLIT)
		m.Signature(m.args)
		v.body(m)
		m.VZEROUPPER()
		m.RET()
	}
	file := must(ctx.Result())
	if err := pass.Compile.Execute(file); err != nil {
		log.Fatal(err)
	}
	file.Includes = nil
	for i, fn := range file.Functions() {
		checkFeatures(fn, variants[i].level)
		fn.Nodes = slices.DeleteFunc(fn.Nodes, isSelfMove)
	}
	_, text, _ := strings.Cut(string(must(printer.NewGoAsm(printer.Config{}).Print(file))), "\n")
	return text
}

// isSelfMove finds the copies that register allocation made needless.
func isSelfMove(node ir.Node) bool {
	i, ok := node.(*ir.Instruction)
	return ok && strings.HasPrefix(i.Opcode, "VMOVDQU") && i.Operands[0].Asm() == i.Operands[1].Asm()
}

const avx2Features = "CMOV MMX+ SSE SSE2 AVX AVX2 BMI BMI2 POPCNT"

// features lists what simd.Levels vouches for at each level.
var features = map[level]string{
	avx2:   avx2Features,
	avx512: avx2Features + " GFNI AVX512F AVX512BW AVX512CD AVX512DQ AVX512VL AVX512VBMI AVX512VBMI2 AVX512VPOPCNTDQ",
}

// checkFeatures refuses a kernel that needs more than its level promises, which
// tests on a better CPU would not notice. avo takes the sixteen further
// registers of AVX-512 without being asked.
func checkFeatures(fn *ir.Function, l level) {
	for _, feature := range fn.ISA {
		if !slices.Contains(strings.Fields(features[l]), feature) {
			log.Fatalf("%s needs %s", fn.Name, feature)
		}
	}
	for _, i := range fn.Instructions() {
		for _, r := range i.Registers() {
			if l == avx2 && reg.ToPhysical(r).PhysicalIndex() >= 16 {
				log.Fatalf("%s needs register %s", fn.Name, r.Asm())
			}
		}
	}
}

// An instruction takes its operands in Go's order, with the destination last.
type instruction = func(...operand.Op)

// ternary adapts an instruction that has no masked form.
func ternary(op func(a, b, c operand.Op)) instruction {
	return func(o ...operand.Op) { op(o[0], o[1], o[2]) }
}

// byLane picks the instruction for the lane size from a list that ends with
// the one for 64 bits, before which come those for 32, 16 and 8.
func (m *x86) byLane(ops ...instruction) instruction {
	for bits := 64; bits > m.bits; bits /= 2 {
		ops = ops[:len(ops)-1]
	}
	return ops[len(ops)-1]
}

func (m *x86) byLevel(onAVX512, onAVX2 instruction) instruction {
	if m.level == avx512 {
		return onAVX512
	}
	return onAVX2
}

func (m *x86) newVector() vector {
	switch m.bytes {
	case 16:
		return m.XMM()
	case 32:
		return m.YMM()
	}
	return m.ZMM()
}

// apply emits op with a new vector as its destination.
func (m *x86) apply(op instruction, sources ...operand.Op) vector {
	dst := m.newVector()
	op(append(sources, dst)...)
	return dst
}

// table returns the address of a vector of constant bytes.
func (m *x86) table(name string, byteAt func(i int) int) memory {
	return m.longTable(name, m.bytes, byteAt)
}

func (m *x86) longTable(name string, size int, byteAt func(i int) int) memory {
	name = fmt.Sprint(name, size)
	if _, ok := m.tables[name]; !ok {
		m.tables[name] = m.StaticGlobal(name)
		m.DataAttributes(attr.RODATA | attr.NOPTR)
		var word [8]byte
		for i := range size {
			if word[i%8] = byte(byteAt(i)); i%8 == 7 {
				m.AppendDatum(operand.U64(binary.LittleEndian.Uint64(word[:])))
			}
		}
	}
	return m.tables[name]
}

// lowBits returns a scalar with its low n bits set.
func (m *x86) lowBits(n scalar) scalar {
	ones := m.Int(-1)
	m.BZHIQ(n, ones, ones)
	return ones
}

// lowMask is lowBits in a mask register.
func (m *x86) lowMask(n scalar) operand.Op {
	k := m.K()
	m.KMOVQ(m.lowBits(n), k)
	return k
}

// namedConstant is an immediate that the assembler works out.
type namedConstant struct {
	operand.U32
	name string
}

func (c namedConstant) Asm() string { return "$" + c.name }

func x86Operand(a amount) operand.Op {
	switch a := a.(type) {
	case int:
		return operand.I32(a)
	case string:
		return namedConstant{name: a}
	}
	return a.(scalar)
}

// accumulate emits s = s op by. avo's own methods refuse a named constant.
func (m *x86) accumulate(op string, s scalar, by amount) {
	i := &ir.Instruction{Opcode: op, Operands: []operand.Op{x86Operand(by), s}, Inputs: []operand.Op{s}, Outputs: []operand.Op{s}}
	if r, ok := by.(scalar); ok {
		i.Inputs = append(i.Inputs, r)
	}
	m.Instruction(i)
}

func (m *x86) Bytes() int { return m.bytes }

func (m *x86) argument(c gotypes.Component) scalar {
	s, arg := m.GP64(), must(c.Resolve())
	switch gotypes.Sizes.Sizeof(arg.Type) {
	case 1:
		m.MOVBQZX(arg.Addr, s)
	case 2:
		m.MOVWQZX(arg.Addr, s)
	case 4:
		m.MOVL(arg.Addr, s.As32())
	default:
		m.MOVQ(arg.Addr, s)
	}
	return s
}

func (m *x86) Arg(name string) scalar       { return m.argument(m.param(name)) }
func (m *x86) Base(name string) scalar      { return m.argument(m.param(name).Base()) }
func (m *x86) Len(name string) scalar       { return m.argument(m.param(name).Len()) }
func (m *x86) Return(name string, s scalar) { m.Context.Store(s, m.result(name)) }

func (m *x86) copyOf(src operand.Op) scalar {
	s := m.GP64()
	m.MOVQ(src, s)
	return s
}

func (m *x86) Int(v int) scalar            { return m.copyOf(operand.I64(v)) }
func (m *x86) LoadInt(from memory) scalar  { return m.copyOf(from) }
func (m *x86) Advance(s scalar, by amount) { m.accumulate("ADDQ", s, by) }

func (m *x86) Copy(s scalar) scalar   { return m.copyOf(s) }
func (m *x86) Assign(dst, src scalar) { m.MOVQ(src, dst) }

func (m *x86) LoadByte(from memory) scalar {
	s := m.GP64()
	m.MOVBQZX(from, s)
	return s
}

func (m *x86) Halve(s scalar) scalar {
	half := m.Copy(s)
	m.SHRQ(operand.U8(1), half)
	return half
}

func (m *x86) Mask(s scalar, by amount) scalar {
	kept := m.copyOf(s)
	m.accumulate("ANDQ", kept, by)
	return kept
}

func (m *x86) Times(s scalar, by amount) scalar {
	product := m.copyOf(s)
	m.accumulate("IMULQ", product, by)
	return product
}

func (m *x86) Plus(a, b scalar) scalar {
	s := m.GP64()
	m.LEAQ(memory{Base: a, Index: b, Scale: 1}, s)
	return s
}

func (m *x86) Minus(a, b scalar) scalar {
	s := m.copyOf(a)
	m.SUBQ(b, s)
	return s
}

func (m *x86) Jump(label string) { m.JMP(operand.LabelRef(label)) }

func (m *x86) JumpIf(c atLeast, holds bool, label string) {
	m.CMPQ(c.a, x86Operand(c.b))
	if holds {
		m.JGE(operand.LabelRef(label))
	} else {
		m.JLT(operand.LabelRef(label))
	}
}

func (m *x86) Remainder(left scalar, body func(), pointers ...scalar) {
	const pageBytes = 4096
	if m.level != avx512 {
		return
	}
	end := m.NewLabel("end")
	m.JumpIf(atLeast{left, 1}, false, end)
	for _, p := range pointers {
		m.JumpIf(atLeast{m.Mask(p, pageBytes-1), pageBytes - m.bytes + 1}, true, end)
	}
	m.mask = m.lowMask(left)
	body()
	m.mask = nil
	m.XORL(left.As32(), left.As32())
	m.Label(end)
}

func (m *x86) move() instruction {
	return m.byLevel(m.VMOVDQU64, func(o ...operand.Op) { m.VMOVDQU(o[0], o[1]) })
}

func (m *x86) Load(from memory) vector {
	if m.mask != nil {
		return m.apply(m.byLane(ternary(m.VMOVDQU32_Z), ternary(m.VMOVDQU64_Z)), from, m.mask)
	}
	return m.LoadTable(from)
}

func (m *x86) LoadTable(from memory) vector { return m.apply(m.move(), from) }

func (m *x86) LoadWidened(from memory) vector {
	if m.mask != nil {
		return m.apply(ternary(m.VPMOVZXDQ_Z), from, m.mask)
	}
	return m.apply(m.VPMOVZXDQ, from)
}

func (m *x86) Store(v vector, to memory) {
	if m.mask != nil {
		m.byLane(m.VMOVDQU32, m.VMOVDQU64)(v, m.mask, to)
		return
	}
	m.move()(v, to)
}

func (m *x86) Move(dst, src vector) { m.move()(src, dst) }

func (m *x86) Zero() vector {
	v := m.newVector()
	m.byLevel(m.VPXORQ, ternary(m.VPXOR))(v, v, v)
	return v
}

func (m *x86) Broadcast(s scalar) vector {
	x := m.XMM()
	m.VMOVQ(s, x)
	return m.apply(m.byLane(m.VPBROADCASTB, m.VPBROADCASTW, m.VPBROADCASTD, m.VPBROADCASTQ), x)
}

func (m *x86) First(v vector) scalar {
	s := m.GP64()
	m.VMOVQ(v.AsX(), s)
	return s
}

func (m *x86) Add(a, b vector) vector {
	return m.apply(m.byLane(m.VPADDB, m.VPADDW, m.VPADDD, m.VPADDQ), b, a)
}

func (m *x86) Sub(a, b vector) vector {
	return m.apply(m.byLane(m.VPSUBB, m.VPSUBW, m.VPSUBD, m.VPSUBQ), b, a)
}

func (m *x86) And(a, b vector) vector { return m.apply(m.byLevel(m.VPANDQ, ternary(m.VPAND)), b, a) }
func (m *x86) Or(a, b vector) vector  { return m.apply(m.byLevel(m.VPORQ, ternary(m.VPOR)), b, a) }
func (m *x86) Xor(a, b vector) vector { return m.apply(m.byLevel(m.VPXORQ, ternary(m.VPXOR)), b, a) }

func (m *x86) Min(a, b vector) vector {
	if m.level == avx2 && m.bits == 64 {
		return m.ifGreater(a, b, b, a)
	}
	return m.apply(m.byLane(m.VPMINSD, m.VPMINSQ), b, a)
}

func (m *x86) Max(a, b vector) vector {
	if m.level == avx2 && m.bits == 64 {
		return m.ifGreater(a, b, a, b)
	}
	return m.apply(m.byLane(m.VPMAXSD, m.VPMAXSQ), b, a)
}

func (m *x86) ifGreater(a, b, then, otherwise vector) vector {
	v := m.apply(m.VPCMPGTQ, b, a)
	m.VBLENDVPD(v, then, otherwise, v)
	return v
}

func (m *x86) ShiftLeft(v vector, n int) vector {
	return m.apply(m.byLane(m.VPSLLW, m.VPSLLD, m.VPSLLQ), operand.U8(n), v)
}

func (m *x86) ShiftRight(v vector, n int) vector {
	return m.apply(m.byLane(m.VPSRLW, m.VPSRLD, m.VPSRLQ), operand.U8(n), v)
}

func (m *x86) ShiftEach(counts vector, d direction) func(vector) vector {
	op := m.byLane(m.VPSLLVD, m.VPSLLVQ)
	if d == rightward {
		op = m.byLane(m.VPSRLVD, m.VPSRLVQ)
	}
	return func(v vector) vector { return m.apply(op, counts, v) }
}

// halves returns two 128-bit halves, numbered 0 and 1 in a and 2 and 3 in b.
func (m *x86) halves(a, b vector, low, high int) vector {
	v := m.newVector()
	m.VPERM2I128(operand.U8(high<<4|low), b, a, v)
	return v
}

func (m *x86) Slide(v, below vector, n int) vector {
	bytes := n * m.bits / 8
	if m.level == avx512 {
		return m.apply(m.VALIGND, operand.U8((m.bytes-bytes)/4), below, v)
	}
	middle := m.halves(below, v, 1, 2)
	if bytes == 16 {
		return middle
	}
	return m.apply(m.VPALIGNR, operand.U8(16-bytes), middle, v)
}

func (m *x86) Zip(a, b vector) (first, second vector) {
	if m.level == avx2 {
		low, high := m.apply(m.VPUNPCKLBW, b, a), m.apply(m.VPUNPCKHBW, b, a)
		return m.halves(low, high, 0, 2), m.halves(low, high, 1, 3)
	}
	first = m.LoadTable(m.table("zipFirst", func(i int) int { return i/2 + i%2*64 }))
	second = m.LoadTable(m.table("zipSecond", func(i int) int { return 32 + i/2 + i%2*64 }))
	m.VPERMI2B(b, a, first)
	m.VPERMI2B(b, a, second)
	return first, second
}

func (m *x86) ChunkBytes() int {
	if m.level == avx512 {
		return 64
	}
	return 16
}

func (m *x86) Shuffle(v, indexes vector) vector {
	if m.level == avx512 {
		return m.apply(m.VPERMB, v, indexes)
	}
	return m.apply(m.VPSHUFB, indexes, v)
}

func (m *x86) ShuffleOrZero(v, indexes vector) vector {
	if m.level == avx2 {
		return m.Shuffle(v, indexes)
	}
	picked := m.apply(m.move(), indexes)
	m.VPERMI2B(m.Zero(), v, picked)
	return picked
}

func (m *x86) LoadChunks(base scalar, offsets []scalar) vector {
	chunk := func(i int) memory { return memory{Base: base, Index: offsets[i], Scale: 1} }
	if len(offsets) == 1 {
		return m.Load(chunk(0))
	}
	v := m.newVector()
	m.VBROADCASTI128(chunk(0), v)
	m.VINSERTI128(operand.U8(1), chunk(1), v, v)
	return v
}
