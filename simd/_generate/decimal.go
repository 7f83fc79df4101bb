package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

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

func hashDecimals(m *x86, hash hasher) {
	dst, ints, rows := m.Base("dst"), m.Base("ints"), m.Len("dst")
	s, sign := newSpeller(m), m.Broadcast(m.Arg("sign"))
	store := func(words []vector, length vector) {
		h, left := hash.start(length), length
		for i, word := range words {
			if i > 0 {
				left = m.Sub(left, s.eight)
			}
			hash.absorb(h, word, left)
		}
		m.Store(hash.finish(h, length), at(dst, 0))
	}
	steps(m, rows, []cursor{{dst, stepBytes}, {ints, stepBytes}}, func() {
		v, long, next := m.Load(at(ints, 0)), m.NewLabel("long"), m.NewLabel("next")
		large := m.compareUnsigned(v, isAtLeast, s.limit)
		m.jumpIfAny(large, large, long)
		store(s.short(v))
		m.Jump(next)
		m.Label(long)
		store(s.long(v, sign))
		m.Label(next)
	})
	m.Return("done", m.Minus(m.Len("dst"), rows))
}
