package doris

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
)

// labels names the transactions of one job's rows for one table:
//
//	etl_<table>_<digest>_g<generation>_all    all the rows, by either transport
//	etl_<table>_<digest>_g<generation>_1      the first of several INSERTs
//	etl_<table>_<digest>_g<generation>_2      ...
//	etl_<table>_<digest>_g<generation>_last   the last of them
//
// So a label never stands for two sets of rows, and three of them tell how far a
// run got, to a later one that cuts the rows differently. The generation counts
// reloads.
type labels struct{ prefix string }

// labelScheme goes into the digest. Raise it when the encoding of rows or the
// limits of a statement change, for the numbered labels then mean other rows.
const labelScheme = 1

var notInLabel = regexp.MustCompile(`[^A-Za-z0-9]+`)

func labelsOf(target Target) labels {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %q %q %x", labelScheme, target.Table.Database, target.Table.Table, target.Identity))
	return labels{fmt.Sprintf("etl_%.48s_%x", notInLabel.ReplaceAllString(target.Table.Table, "_"), digest[:16])}
}

func (l labels) named(generation int, part string) string {
	return fmt.Sprintf("%s_g%d_%s", l.prefix, generation, part)
}

func (l labels) whole(generation int) string { return l.named(generation, "all") }
func (l labels) first(generation int) string { return l.named(generation, "1") }
func (l labels) last(generation int) string  { return l.named(generation, "last") }

// batch returns the label of batch i, from zero, of n.
func (l labels) batch(generation, i, n int) string {
	switch {
	case n == 1:
		return l.whole(generation)
	case i == n-1:
		return l.last(generation)
	}
	return l.named(generation, strconv.Itoa(i+1))
}
