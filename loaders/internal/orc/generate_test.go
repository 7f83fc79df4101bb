package orc

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/intcodec"
)

// generator makes random files together with the text of each field's rows, as show gives it.
type generator struct {
	*rand.Rand
	columns []testColumn // of the stripe being made
}

func randomFile(seed uint64, maxRows int) (testFile, [][]string) {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	f := testFile{
		schema:     nested(kindStruct, g.schema(0, false), g.schema(0, false), g.schema(0, false)),
		codec:      seed % uint64(len(compressors)),
		chunkBytes: []int{200, 5000, 1 << 16}[g.IntN(3)],
		hive11:     g.IntN(5) == 0,
	}
	var want [][]string
	for range 1 + g.IntN(3) {
		g.columns = nil
		rows := g.IntN(maxRows)
		for i, field := range g.column(f.schema, rows) {
			if i == len(want) {
				want = append(want, nil)
			}
			want[i] = append(want[i], field...)
		}
		f.stripes = append(f.stripes, testStripe{rows: rows, columns: g.columns})
	}
	return f, want
}

var scalarKinds = []kind{
	kindBoolean, kindByte, kindShort, kindInt, kindLong, kindFloat, kindDouble, kindString, kindBinary,
	kindVarchar, kindChar, kindDecimal, kindDate, kindTimestamp, kindInstant,
}

func (g *generator) schema(depth int, inList bool) testType {
	switch choice := g.IntN(5); {
	case choice == 0 && depth < 3:
		return nested(kindStruct, g.schema(depth+1, inList), g.schema(depth+1, inList))
	case choice == 1 && !inList:
		return nested(kindList, g.schema(depth+1, true))
	}
	t := testType{kind: scalarKinds[g.IntN(len(scalarKinds))]}
	if t.kind == kindDecimal {
		t.precision = 1 + g.Uint64N(38)
		t.scale = g.Uint64N(t.precision + 1)
	}
	return t
}

// column makes n rows of t and returns those of each field under it.
func (g *generator) column(t testType, n int) (fields [][]string) {
	id := len(g.columns)
	c := testColumn{encoding: encodingDirectV2 * encoding(g.IntN(2)), streams: streams{}}
	g.columns = append(g.columns, c)
	share := []float64{1, 1, 1, 1, 0.99, 0.9, 0.5, 0}[g.IntN(8)]
	present, count := make([]bool, n), 0
	for i := range present {
		if present[i] = id == 0 || g.Float64() < share; present[i] {
			count++
		}
	}
	if count < n || g.IntN(4) == 0 {
		c.streams[streamPresent] = intcodec.AppendBoolRLE(nil, present)
	}
	switch t.kind {
	case kindStruct:
		for _, member := range t.children {
			fields = append(fields, g.column(member, count)...)
		}
	case kindList:
		fields = g.lists(&c, t.children[0], count)
	default:
		fields = [][]string{g.scalars(&c, t, count)}
	}
	g.columns[id] = c
	for i, values := range fields {
		fields[i] = slices.Repeat([]string{"NULL"}, n)
		for row := range n {
			if present[row] {
				fields[i][row], values = values[0], values[1:]
			}
		}
	}
	return fields
}

func (c *testColumn) put(kind streamKind, values []int64, isSigned bool) {
	if c.encoding >= encodingDirectV2 {
		c.streams[kind] = intcodec.AppendRLEv2(nil, values, isSigned)
	} else {
		c.streams[kind] = intcodec.AppendRLEv1(nil, values, isSigned)
	}
}

func (g *generator) lists(c *testColumn, element testType, n int) [][]string {
	lengths, total := make([]int64, n), 0
	for i := range lengths {
		lengths[i] = g.Int64N(4)
		total += int(lengths[i])
	}
	c.put(streamLength, lengths, unsigned)
	fields := g.column(element, total)
	for i, elements := range fields {
		fields[i] = nil
		for _, length := range lengths {
			fields[i], elements = append(fields[i], "["+strings.Join(elements[:length], " ")+"]"), elements[length:]
		}
	}
	return fields
}

// words returns signed values of the given width, with runs among them.
func (g *generator) words(n, width int) []int64 {
	words := make([]int64, 0, n)
	for len(words) < n {
		length := min(n-len(words), 1+g.IntN(20)*g.IntN(2))
		words = append(words, slices.Repeat([]int64{int64(g.Uint64()) >> (64 - width)}, length)...)
	}
	return words
}

func (g *generator) scalars(c *testColumn, t testType, n int) (text []string) {
	var words []int64
	switch t.kind {
	case kindBoolean:
		var flags []bool
		for _, word := range g.words(n, 1) {
			flags, words = append(flags, word != 0), append(words, -word)
		}
		c.streams[streamData] = intcodec.AppendBoolRLE(nil, flags)
	case kindByte:
		var data []byte
		for _, word := range g.words(n, 8) {
			data, words = append(data, byte(word)), append(words, word)
		}
		c.streams[streamData] = intcodec.AppendByteRLE(nil, data)
	case kindShort, kindInt, kindLong, kindDate:
		words = g.words(n, map[kind]int{kindShort: 16, kindInt: 32, kindLong: 64, kindDate: 22}[t.kind])
		c.put(streamData, words, signed)
	case kindFloat, kindDouble:
		for range n {
			x, data := g.NormFloat64(), c.streams[streamData]
			if t.kind == kindFloat {
				x, data = float64(float32(x)), binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(x)))
			} else {
				data = binary.LittleEndian.AppendUint64(data, math.Float64bits(x))
			}
			c.streams[streamData], words = data, append(words, int64(math.Float64bits(x)))
		}
	case kindTimestamp, kindInstant:
		words = g.words(n, 56)
		c.putTimestamps(words, 1_420_070_400)
	case kindDecimal:
		return g.decimals(c, t, n)
	default:
		return g.strings(c, t, n)
	}
	for _, word := range words {
		text = append(text, fmt.Sprint(word))
	}
	return text
}

// putTimestamps stores Unix microseconds as ORC's Java writer does. epoch is the start of 2015.
func (c *testColumn) putTimestamps(micros []int64, epoch int64) {
	var seconds, fractions []int64
	for _, t := range micros {
		fraction := (t%1e6 + 1e6) % 1e6
		millis := (t - fraction%1e3) / 1e3
		nanos, zeros := fraction*1e3, int64(0)
		for ; nanos > 0 && nanos%10 == 0; nanos /= 10 {
			zeros++
		}
		seconds, fractions = append(seconds, millis/1e3-epoch), append(fractions, nanos<<3|max(zeros-1, 0))
	}
	c.put(streamData, seconds, signed)
	c.put(streamSecondary, fractions, unsigned)
}

func (g *generator) decimals(c *testColumn, t testType, n int) (text []string) {
	scales := make([]int64, n)
	for i := range scales {
		digits := fmt.Sprintf("%019d%019d", g.Uint64N(1e19), g.Uint64N(1e19))[:1+g.Uint64N(t.precision)]
		zeros := g.Uint64N(t.precision - uint64(len(digits)) + 1)
		digits = []string{"", "-"}[g.IntN(2)] + digits
		scales[i] = int64(t.scale - zeros)
		c.streams[streamData] = appendBigVarint(c.streams[streamData], digits)
		value, _ := new(big.Int).SetString(digits+strings.Repeat("0", int(zeros)), 10)
		text = append(text, value.String())
	}
	c.put(streamSecondary, scales, signed)
	return text
}

func appendBigVarint(dst []byte, digits string) []byte {
	x, _ := new(big.Int).SetString(digits, 10)
	if x.Lsh(x, 1); x.Sign() < 0 {
		x.Not(x)
	}
	for ; x.BitLen() > 7; x.Rsh(x, 7) {
		dst = append(dst, byte(x.Bits()[0])|0x80)
	}
	return append(dst, byte(x.Uint64()))
}

func (g *generator) strings(c *testColumn, t testType, n int) (text []string) {
	values := make([]string, n)
	for i, word := range g.words(n, 1+g.IntN(12)) {
		values[i] = strings.Repeat(fmt.Sprint(word, "é "), int(word&3))
		if t.kind == kindChar {
			text = append(text, fmt.Sprintf("%x", strings.TrimSuffix(values[i], " ")))
		} else {
			text = append(text, fmt.Sprintf("%x", values[i]))
		}
	}
	c.putStrings(values, t.kind != kindBinary && g.IntN(2) == 0)
	return text
}

func (c *testColumn) putStrings(values []string, coded bool) {
	data := streamData
	if coded {
		entries := slices.Compact(slices.Sorted(slices.Values(values)))
		codes := make([]int64, len(values))
		for i, value := range values {
			code, _ := slices.BinarySearch(entries, value)
			codes[i] = int64(code)
		}
		c.encoding, c.dictionarySize = c.encoding+encodingDictionary, len(entries)
		c.put(streamData, codes, unsigned)
		values, data = entries, streamDictionary
	}
	lengths := make([]int64, len(values))
	for i, value := range values {
		lengths[i] = int64(len(value))
	}
	c.put(streamLength, lengths, unsigned)
	c.streams[data] = []byte(strings.Join(values, ""))
}
