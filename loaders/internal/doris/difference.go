package doris

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
)

// Findings are the result of a comparison.
type Findings struct {
	TableRows int64
	Keys      int64
	Missing   int64 // only in the source
	Extra     int64 // only in the table
	Different int64

	Differences []Difference
}

// Difference is one way in which a key differs, in words.
type Difference struct{ Key, Column, Problem string }

const (
	shownMembers = 3
	// Doris adds floats in any order, and rounds after each step. These are the
	// shares of a sum by which it may therefore differ.
	doubleTolerance = 1e-9
	floatTolerance  = 1e-4
)

// Finish reads the table, compares the two sides, and describes up to limit differences.
func (c *Comparison) Finish(ctx context.Context, limit int) (_ Findings, err error) {
	j := &judge{Comparison: c, limit: limit}
	if j.TableRows, err = c.addTable(ctx); err != nil {
		return Findings{}, err
	}
	err = c.aggregation.Seal(ctx)
	merger := c.aggregation.Merger()
	for p := 0; p < group.Partitions && err == nil; p++ {
		err = merger.Finish(ctx, p, func(b *column.Batch) error {
			for row := range b.Rows {
				j.judgeKey(b.Columns[:len(c.keys)], b.Columns[len(c.keys):], row)
			}
			return context.Cause(ctx)
		})
	}
	return j.Findings, err
}

type judge struct {
	*Comparison
	Findings
	limit int
	texts [2][]byte
}

func (j *judge) judgeKey(keys, pairs []*column.Vector, row int) {
	same := true
	// Words are made only for what is listed.
	report := func(name string, problem func() string) {
		if same = false; len(j.Differences) < j.limit {
			j.Differences = append(j.Differences, Difference{j.showKey(keys, row), name, problem()})
		}
	}
	source, table := pairs[inSource].Words[row], pairs[inTable].Words[row]
	switch {
	case source+table == 0: // a job without keys has its one group even then
		return
	case table == 0:
		j.Missing++
		report("", func() string { return "not in the table" })
	case source == 0:
		j.Extra++
		report("", func() string { return "not in the source" })
	default:
		if j.counted && source != table {
			report("", func() string { return contrast("rows: ", source, table) })
		}
		for n, i := range j.values {
			source, table := j.text(i, pairs[2+2*n:], inSource, row), j.text(i, pairs[2+2*n:], inTable, row)
			if !agree(j.types[i], j.merges[i], source, table) {
				report(j.bindings[i].to.Name, func() string { return describe(j.types[i], source, table) })
			}
		}
		j.Different += column.BoolWord(!same)
	}
	j.Keys++
}

// text returns one side's value of column i, or nil for NULL.
func (j *judge) text(i int, pair []*column.Vector, side, row int) []byte {
	switch v := pair[side]; {
	case v.IsNull(row):
		return nil
	case aggregateOf[j.merges[i]] != 0:
		j.texts[side] = v.AppendText(append(j.texts[side][:0], 0), row)
		return j.texts[side][1:] // not nil even if it is empty
	case len(v.Bytes(row)) > j.rankBytes():
		return v.Bytes(row)[j.rankBytes()+1:]
	}
	return nil
}

func (j *judge) showKey(keys []*column.Vector, row int) string {
	parts := make([]string, len(keys))
	for n, v := range keys {
		var text []byte
		if !v.IsNull(row) {
			text = v.AppendText([]byte{}, row)
		}
		parts[n] = j.bindings[j.keys[n]].to.Name + "=" + showText(v.Type, text)
	}
	return strings.Join(parts, ", ")
}

// agree takes valid, canonical sketches.
func agree(t column.Type, merge Merge, source, table []byte) bool {
	switch {
	case source == nil || table == nil:
		return source == nil && table == nil
	case bytes.Equal(source, table):
		return true
	case t.Kind == column.HLL: // one set can be stored as hashes or as registers
		both := hllEstimate(source, table)
		return hllEstimate(source) == both && hllEstimate(table) == both
	case t.IsFloat():
		x, _ := strconv.ParseFloat(string(source), 64)
		y, _ := strconv.ParseFloat(string(table), 64)
		tolerance := doubleTolerance
		if t.Kind == column.Float32 {
			tolerance = floatTolerance
		}
		return x == y || merge == Sum && math.Abs(x-y) <= tolerance*min(math.Abs(x), math.Abs(y))
	}
	return false
}

func hllEstimate(values ...[]byte) uint64 {
	var union dorisformat.HLL
	for _, value := range values {
		_ = union.Union(value) // it is valid
	}
	return union.Estimate()
}

func describe(t column.Type, source, table []byte) string {
	switch {
	case source == nil || table == nil:
	case t.Kind == column.HLL:
		return contrast("estimate: ", hllEstimate(source), hllEstimate(table)) + fmt.Sprintf(", %d in their union", hllEstimate(source, table))
	case t.Kind == column.Bitmap:
		return contrast("members: ", bitmapCount(source), bitmapCount(table)) + onlyIn("source", source, table) + onlyIn("table", table, source)
	}
	return contrast("", showText(t, source), showText(t, table))
}

func contrast(what string, source, table any) string {
	return fmt.Sprintf("%s%v in the source, %v in the table", what, source, table)
}

func bitmapCount(valid []byte) uint64 {
	count, _ := dorisformat.BitmapCount(valid)
	return count
}

// onlyIn tells which members of one valid bitmap another lacks.
func onlyIn(side string, these, others []byte) string {
	rest, _ := dorisformat.AppendBitmapAndNot(nil, these, others)
	members, _ := dorisformat.BitmapMembers(rest)
	var shown []string
	for member := range members {
		if len(shown) == shownMembers {
			shown = append(shown, "...")
			break
		}
		shown = append(shown, strconv.FormatUint(member, 10))
	}
	if shown == nil {
		return ""
	}
	return fmt.Sprintf("; %d only in the %s (%s)", bitmapCount(rest), side, strings.Join(shown, ", "))
}
