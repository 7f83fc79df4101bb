// Package dorisformat builds and reads the BITMAP and HLL values of Apache
// Doris, byte for byte, and computes the hashes that Doris puts in them.
//
// A value is a []byte: what bitmap_from_base64 and hll_from_base64 take once
// it has passed through [AppendBase64]. [BitmapBuilder] and [HLL] make values,
// and are meant to be reset and used again, after which they do not allocate.
// [AppendRoaring64] and [ToRoaring64], and their 32-bit siblings, connect values
// with the Roaring library.
//
// Whatever appends to a slice may use all of that slice's spare capacity as
// working space.
//
// Doris has several spellings of one value. This package reads them all and
// writes one, the canonical form, which depends on the content alone. Unlike
// Doris it checks every value that it reads, and reports damage with an error
// that wraps [ErrInvalid].
package dorisformat
