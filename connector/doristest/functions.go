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

// lookUpFunction returns the zero function for an unknown name. A map would have
// to be built at the start of every program that links this package.
func lookUpFunction(name string) function {
	switch name {
	case "and":
		return connective(false)
	case "or":
		return connective(true)
	case "not":
		return pure(booleanType, booleanType, func(v value) value { return truth(!isTrue(v)) })
	case "like":
		return function{params: []dataType{stringType, stringType}, result: booleanType,
			apply: func(_ *Cluster, args []value) (value, error) {
				return truth(like(args[0].(string), args[1].(string))), nil
			}}
	case "version":
		return nullary(stringType, func() value { return mysqlVersion })
	case "to_date", "date":
		return pure(dataType{kind: kindDate}, dataType{kind: kindDate}, func(v value) value { return v })

	case "concat":
		return function{params: []dataType{stringType}, variadic: true, result: stringType,
			apply: func(_ *Cluster, args []value) (value, error) { return strings.Join(present[string](args), ""), nil }}
	case "length":
		return pure(stringType, bigIntType, func(s string) value { return integer(len(s)) })
	case "hex":
		return pure(stringType, stringType, func(s string) value { return fmt.Sprintf("%X", s) })
	case "to_base64":
		return pure(stringType, stringType, func(s string) value { return base64.StdEncoding.EncodeToString([]byte(s)) })
	case "from_base64":
		return unary(stringType, stringType, func(c *Cluster, s string) (value, error) {
			data, ok := fromBase64(s)
			if !ok || s == "" && c.version < v2_1 {
				c.violations.addf("from_base64(%.40q) gives NULL", s)
				return nil, nil
			}
			return string(data), nil
		})
	}
	return lookUpSketchFunction(name)
}

func lookUpSketchFunction(name string) function {
	switch name {
	case "bitmap_empty":
		return nullary(bitmapType, emptyBitmap)
	case "to_bitmap":
		return unary(stringType, bitmapType, toBitmap).orForNull(emptyBitmap)
	case "bitmap_from_string":
		return unary(stringType, bitmapType, bitmapFromString)
	case "bitmap_from_base64":
		return sketchFromBase64(bitmapType, decodeBitmap)
	case "bitmap_and":
		return setOperation(roaring64.And, true)
	case "bitmap_xor":
		return setOperation(roaring64.Xor, true)
	case "bitmap_and_not":
		return setOperation(roaring64.AndNot, false)
	case "bitmap_or":
		return function{params: []dataType{bitmapType, bitmapType}, variadic: true, result: bitmapType, seesNull: true,
			apply: func(_ *Cluster, args []value) (value, error) { return uniteBitmaps(args), nil }}
	case "bitmap_contains":
		return function{params: []dataType{bitmapType, bigIntType}, result: booleanType,
			apply: func(_ *Cluster, args []value) (value, error) {
				return truth(args[0].(*bitmap).Contains(uint64(args[1].(int64)))), nil
			}}
	case "bitmap_count":
		return pure(bitmapType, bigIntType, func(b *bitmap) value { return integer(b.GetCardinality()) }).orForNull(zero)
	case "bitmap_to_string":
		return unary(bitmapType, stringType, bitmapToString)
	case "bitmap_to_base64":
		return unary(bitmapType, stringType, func(c *Cluster, b *bitmap) (value, error) {
			data, err := encodeBitmap(b, c.version)
			return base64.StdEncoding.EncodeToString(data), err
		})

	case "hll_empty":
		return nullary(hllType, emptyHLL)
	case "hll_hash":
		return pure(stringType, hllType, func(s string) value { return &hll{hashes: []uint64{hllHash([]byte(s))}} }).orForNull(emptyHLL)
	case "hll_from_base64":
		return sketchFromBase64(hllType, decodeHLL)
	case "hll_cardinality":
		return pure(hllType, bigIntType, func(h *hll) value { return integer(h.estimate()) }).orForNull(zero)
	case "hll_to_base64":
		return unary(hllType, stringType, func(c *Cluster, h *hll) (value, error) {
			data := h.encode()
			if c.version < v4_0 {
				data = padHLL(data)
			}
			return base64.StdEncoding.EncodeToString(data), nil
		})
	}
	return function{}
}

func emptyBitmap() value { return roaring64.New() }
func emptyHLL() value    { return &hll{} }
func zero() value        { return integer(0) }

func nullary(result dataType, f func() value) function {
	return function{result: result, apply: func(*Cluster, []value) (value, error) { return f(), nil }}
}

func unary[T any](param, result dataType, f func(*Cluster, T) (value, error)) function {
	return function{params: []dataType{param}, result: result,
		apply: func(c *Cluster, args []value) (value, error) { return f(c, args[0].(T)) }}
}

// pure is a unary function that cannot fail.
func pure[T any](param, result dataType, f func(T) value) function {
	return unary(param, result, func(_ *Cluster, arg T) (value, error) { return f(arg), nil })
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
