package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"
)

func init() {
	const signature = "func(data []byte, end int, spans *span, ints []uint64, sign uint64) (done int)"
	family("decimal", onAVX512("writeDecimals", signature, []int{64}, writeDecimals))
}

// A speller turns integers into decimal text, as simd/decimal.go explains.
type speller struct {
	*x86
	// Divisors, each with the factor that divides by it.
	tenThousand, hundred, ten          vector
	perTenThousand, perHundred, perTen vector

	one, eight, limit, ascii, wholeBytes, lastDigit vector
}

func newSpeller(m *x86) *speller {
	const each16 = 0x0001_0001_0001_0001
	return &speller{
		x86:         m,
		tenThousand: m.repeated(10000), perTenThousand: m.repeated(3518437209),
		hundred: m.repeated(100 * each16), perHundred: m.repeated(5243 * each16),
		ten: m.repeated(10 * each16), perTen: m.repeated(6554 * each16),

		one: m.repeated(1), eight: m.repeated(8), limit: m.repeated(1e8),
		ascii: m.repeated(0x3030303030303030), wholeBytes: m.repeated(0xf8), lastDigit: m.repeated(1 << 56),
	}
}

func (s *speller) eightDigits(v vector) vector {
	split := func(q, product vector, shift instruction, bits int) vector {
		return s.Or(q, s.apply(shift, operand.U8(bits), s.Sub(v, product)))
	}
	q := s.ShiftRight(s.apply(s.VPMULUDQ, s.perTenThousand, v), 45)
	v = split(q, s.apply(s.VPMULUDQ, s.tenThousand, q), s.VPSLLQ, 32)
	q = s.apply(s.VPSRLW, operand.U8(3), s.apply(s.VPMULHUW, s.perHundred, v))
	v = split(q, s.apply(s.VPMULLW, s.hundred, q), s.VPSLLD, 16)
	q = s.apply(s.VPMULHUW, s.perTen, v)
	return split(q, s.apply(s.VPMULLW, s.ten, q), s.VPSLLW, 8)
}

// divide divides by 1e8. The floating-point quotient is made to err low, and is
// then at most one short.
func (s *speller) divide(v vector) (quotient, remainder vector) {
	factor := s.repeated(math.Float64bits(1e-8 * (1 - 0x1p-48)))
	quotient = s.apply(s.VCVTTPD2UQQ, s.apply(s.VMULPD, factor, s.apply(s.VCVTUQQ2PD, v)))
	remainder = s.Sub(v, s.times(quotient, s.limit))
	short := s.compareUnsigned(remainder, isAtLeast, s.limit)
	s.VPADDQ(s.one, quotient, short, quotient)
	s.VPSUBQ(s.limit, remainder, short, remainder)
	return quotient, remainder
}

func (s *speller) trailingZeros(v vector) vector {
	return s.apply(s.VPOPCNTQ, s.apply(s.VPANDNQ, s.Sub(v, s.one), v))
}

// short spells integers below 1e8.
func (s *speller) short(v vector) (words []vector, length vector) {
	digits := s.eightDigits(v)
	zeros := s.And(s.trailingZeros(s.Or(digits, s.lastDigit)), s.wholeBytes)
	return []vector{s.apply(s.VPSRLVQ, zeros, s.Or(digits, s.ascii))}, s.Sub(s.eight, s.ShiftRight(zeros, 3))
}

// long spells any integers. sign has the top bit if they are signed.
func (s *speller) long(v, sign vector) (words []vector, length vector) {
	negative := s.K()
	s.VPTESTMQ(sign, v, negative)
	s.VPABSQ(v, negative, v)
	upper, c := s.divide(v)
	a, b := s.divide(upper)
	a, b, c = s.eightDigits(a), s.eightDigits(b), s.eightDigits(c)

	zeros := s.trailingZeros(s.Or(c, s.lastDigit))
	for _, digits := range []vector{b, a} {
		own := s.trailingZeros(digits)
		s.VPADDQ(zeros, own, s.compareUnsigned(digits, isLess, s.one), own)
		zeros = own
	}
	zeros = s.And(zeros, s.wholeBytes)
	s.VPSUBQ(s.eight, zeros, negative, zeros)
	length = s.Sub(s.repeated(24), s.ShiftRight(zeros, 3))

	a, b, c = s.Or(a, s.ascii), s.Or(b, s.ascii), s.Or(c, s.ascii)
	wordBits := s.repeated(64)
	for range 2 {
		blank := s.compareUnsigned(zeros, isAtLeast, wordBits)
		s.VMOVDQA64(b, blank, a)
		s.VMOVDQA64(c, blank, b)
		s.VPSUBQ(c, c, blank, c)
		s.VPSUBQ(wordBits, zeros, blank, zeros)
	}
	s.VPSHRDVQ(zeros, b, a)
	s.VPSHRDVQ(zeros, c, b)
	s.VPXORQ(s.repeated('0'^'-'), a, negative, a)
	return []vector{a, b, s.apply(s.VPSRLVQ, zeros, c)}, length
}

// each spells the kernel's ints a vector at a time, and passes the text to use: a
// vector for each word of it, with zeros after its end. It also moves dst on.
func (s *speller) each(dst scalar, use func(words []vector, length vector)) {
	ints, left, sign := s.Base("ints"), s.Len("ints"), s.Broadcast(s.Arg("sign"))
	steps(s, left, []cursor{{dst, stepBytes}, {ints, stepBytes}}, func() {
		v, long, next := s.Load(at(ints, 0)), s.NewLabel("long"), s.NewLabel("next")
		large := s.compareUnsigned(v, isAtLeast, s.limit)
		s.jumpIfAny(large, large, long)
		use(s.short(v))
		s.Jump(next)
		s.Label(long)
		use(s.long(v, sign))
		s.Label(next)
	})
	s.Return("done", s.Minus(s.Len("ints"), left))
}

func hashDecimals(m *x86, hash hasher) {
	dst, s := m.Base("dst"), newSpeller(m)
	s.each(dst, func(words []vector, length vector) {
		h, left := hash.start(length), length
		for i, word := range words {
			if i > 0 {
				left = m.Sub(left, s.eight)
			}
			hash.absorb(h, word, left)
		}
		m.Store(hash.finish(h, length), at(dst, 0))
	})
}

// writeDecimals writes from data[end] on, and needs room for the longest of texts.
func writeDecimals(m *x86) {
	spans, out, ends := m.Arg("spans"), m.Plus(m.Base("data"), m.Arg("end")), newRunningSum(m, m.Arg("end"))
	newSpeller(m).each(spans, func(words []vector, length vector) {
		for _, text := range m.byValue(words) {
			written, packed := m.K(), m.Zero()
			m.VPTESTMB(text, text, written)
			m.VPCOMPRESSB(text, written, packed)
			m.Store(packed, at(out, 0))
			m.Advance(out, m.countMask(written))
		}
		end := ends.add(length)
		ends.carry()
		m.Store(m.Or(m.Sub(end, length), m.ShiftLeft(end, 32)), at(spans, 0))
	})
}

// byValue brings the words of each value together, if it has three.
func (m *x86) byValue(words []vector) (texts []vector) {
	if len(words) == 1 {
		return words
	}
	for first := 0; first < 3*8; first += 8 {
		thirds := 0
		for lane := 2 - first%3; lane < 8; lane += 3 {
			thirds |= 1 << lane
		}
		from := m.laneTable(fmt.Sprint("byValue", first), func(lane int) int { return (first+lane)/3 + (first+lane)%3%2*8 })
		text := m.apply(m.move(), words[0])
		m.VPERMT2Q(words[1], from, text)
		m.VPERMQ(words[2], from, m.constantMask(thirds), text)
		texts = append(texts, text)
	}
	return texts
}
