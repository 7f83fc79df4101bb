package doristest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// maxListedMembers bounds bitmap_to_string, whose result is far larger than
// its argument.
const maxListedMembers = 1 << 24

var functions = map[string]function{
	"and": connective(false),
	"or":  connective(true),
	"not": unary(booleanType, booleanType, func(_ *Cluster, v value) (value, error) { return truth(!isTrue(v)), nil }),

	"length": unary(stringType, bigIntType, func(_ *Cluster, s string) (value, error) { return integer(len(s)), nil }),
	"hex":    unary(stringType, stringType, func(_ *Cluster, s string) (value, error) { return fmt.Sprintf("%X", s), nil }),
	"to_base64": unary(stringType, stringType, func(_ *Cluster, s string) (value, error) {
		return base64.StdEncoding.EncodeToString([]byte(s)), nil
	}),
	"from_base64": unary(stringType, stringType, func(c *Cluster, s string) (value, error) {
		data, ok := fromBase64(s)
		if !ok {
			c.violations.addf("from_base64(%.40q) gives NULL", s)
			return nil, nil
		}
		return string(data), nil
	}),

	"bitmap_empty":       nullary(bitmapType, func() value { return roaring64.New() }),
	"to_bitmap":          unary(stringType, bitmapType, toBitmap).orForNull(func() value { return roaring64.New() }),
	"bitmap_from_string": unary(stringType, bitmapType, bitmapFromString),
	"bitmap_from_base64": sketchFromBase64(bitmapType, decodeBitmap),
	"bitmap_and":         setOperation(roaring64.And, true),
	"bitmap_xor":         setOperation(roaring64.Xor, true),
	"bitmap_and_not":     setOperation(roaring64.AndNot, false),
	"bitmap_or": {params: []dataType{bitmapType, bitmapType}, variadic: true, result: bitmapType, seesNull: true,
		apply: func(_ *Cluster, args []value) (value, error) { return uniteBitmaps(args), nil }},
	"bitmap_count": unary(bitmapType, bigIntType, func(_ *Cluster, b *bitmap) (value, error) {
		return integer(b.GetCardinality()), nil
	}).orForNull(zero),
	"bitmap_to_string": unary(bitmapType, stringType, bitmapToString),
	"bitmap_to_base64": unary(bitmapType, stringType, func(c *Cluster, b *bitmap) (value, error) {
		data, err := encodeBitmap(b, c.version)
		return base64.StdEncoding.EncodeToString(data), err
	}),

	"hll_empty": nullary(hllType, func() value { return &hll{} }),
	"hll_hash": unary(stringType, hllType, func(_ *Cluster, s string) (value, error) {
		return &hll{hashes: []uint64{hllHash([]byte(s))}}, nil
	}).orForNull(func() value { return &hll{} }),
	"hll_from_base64": sketchFromBase64(hllType, decodeHLL),
	"hll_cardinality": unary(hllType, bigIntType, func(_ *Cluster, h *hll) (value, error) {
		return integer(h.estimate()), nil
	}).orForNull(zero),
	"hll_to_base64": unary(hllType, stringType, func(c *Cluster, h *hll) (value, error) {
		data := h.encode()
		if data[0] == hllSparse && c.version.major < 4 { // these releases return their whole buffer
			data = append(data, make([]byte, 1+registerCount-len(data))...)
		}
		return base64.StdEncoding.EncodeToString(data), nil
	}),
}

func zero() value { return integer(0) }

func nullary(result dataType, f func() value) function {
	return function{result: result, apply: func(*Cluster, []value) (value, error) { return f(), nil }}
}

func unary[T any](param, result dataType, f func(*Cluster, T) (value, error)) function {
	return function{params: []dataType{param}, result: result,
		apply: func(c *Cluster, args []value) (value, error) { return f(c, args[0].(T)) }}
}

// orForNull makes a unary function give something other than NULL for NULL.
func (f function) orForNull(fallback func() value) function {
	apply := f.apply
	f.seesNull = true
	f.apply = func(c *Cluster, args []value) (value, error) {
		if args[0] == nil {
			return fallback(), nil
		}
		return apply(c, args)
	}
	return f
}

// connective is AND, which one false argument decides, or OR, which a true one does.
func connective(decisive bool) function {
	return function{params: []dataType{booleanType}, variadic: true, result: booleanType, seesNull: true,
		apply: func(_ *Cluster, args []value) (value, error) {
			switch {
			case slices.ContainsFunc(args, func(v value) bool { return v != nil && isTrue(v) == decisive }):
				return truth(decisive), nil
			case slices.Contains(args, nil):
				return nil, nil
			}
			return truth(!decisive), nil
		}}
}

func setOperation(op func(a, b *bitmap) *bitmap, variadic bool) function {
	return function{params: []dataType{bitmapType, bitmapType}, variadic: variadic, result: bitmapType,
		apply: func(_ *Cluster, args []value) (value, error) { return foldBitmaps(op, args), nil }}
}

// fromBase64 takes padded standard base64 on one line. Go's decoder alone would
// skip line breaks.
func fromBase64(text string) ([]byte, bool) {
	data, err := base64.StdEncoding.DecodeString(text)
	return data, err == nil && base64.StdEncoding.EncodedLen(len(data)) == len(text)
}

func sketchFromBase64[T any](t dataType, decode func([]byte) (T, error)) function {
	return unary(stringType, t, func(_ *Cluster, text string) (value, error) {
		data, ok := fromBase64(text)
		if !ok {
			return nil, nil
		}
		sketch, err := decode(data)
		if err != nil {
			return nil, fmt.Errorf("%s_from_base64 decode failed: %w", t, err)
		}
		return sketch, nil
	})
}

func toBitmap(c *Cluster, text string) (value, error) {
	numeral := strings.Trim(text, " \t\n\v\f\r")
	whole, fraction, _ := strings.Cut(numeral, ".")
	member, err := strconv.ParseUint(whole, 10, 64)
	if whole != numeral && (len(numeral) >= 19 || strings.Trim(fraction, digits) != "") || err != nil {
		c.violations.addf("to_bitmap(%.40q) gives an empty bitmap", text)
		return roaring64.New(), nil
	}
	if strings.Trim(fraction, "0") != "" {
		c.violations.addf("to_bitmap(%q) drops the fraction", text)
	}
	return roaring64.BitmapOf(member), nil
}

func bitmapFromString(_ *Cluster, text string) (value, error) {
	b := roaring64.New()
	if text == "" {
		return b, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		member, err := strconv.ParseUint(strings.TrimSpace(item), 10, 64)
		if err != nil {
			return nil, nil
		}
		b.Add(member)
	}
	return b, nil
}

func bitmapToString(_ *Cluster, b *bitmap) (value, error) {
	if b.GetCardinality() > maxListedMembers {
		return nil, unsupported("bitmap_to_string of more than %d members", maxListedMembers)
	}
	var text []byte
	for members := b.Iterator(); members.HasNext(); {
		text = append(strconv.AppendUint(text, members.Next(), 10), ',')
	}
	return strings.TrimSuffix(string(text), ","), nil
}
