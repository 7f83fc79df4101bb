package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
)

// rangeKey is the name of the key that splits by id range. It holds the ranges' size, so
// that any table or file that has the key also says how it was split.
var rangeKey = regexp.MustCompile(`(?i)^id_range_([1-9]\d*)$`)

// RangeSize returns the size in the name of a key that splits by id range. It is empty for any other name.
func RangeSize(name string) string {
	if match := rangeKey.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

// buildsBitmap reports whether a function is an aggregate that makes a member of each row.
func buildsBitmap(function string) bool {
	return aggregates[function].fn == BitmapUnion && function != "bitmap_union"
}

// idRange is id_range(x, size, 'function'): the member that the aggregate of that name
// makes of x, divided by size.
func idRange(b *binder, call *syntax, args []term) term {
	builder := *call
	builder.function = strings.ToLower(b.setting(call, args[2], "aggregate"))
	switch size := args[1]; {
	case !buildsBitmap(builder.function):
		return b.fail(args[2].at, "id_range takes 'to_bitmap', 'bitmap_agg', 'bitmap_hash' or 'bitmap_hash64'")
	case size.value == nil || !size.typ.IsInteger() || size.value.Words[0] < 2:
		return b.fail(size.at, "id_range takes a size that is a whole number from 2 on")
	}
	size := args[1].value.Bits()[0]
	return eachWord(bigintType, func(_ *output, dst []int64, args []*column.Vector) {
		for row, id := range args[0].Bits()[:len(dst)] {
			dst[row] = int64(id / size)
		}
	}, aggregates[builder.function].prepare(b, &builder, args[0]))
}

// SplitByIDRange returns a list of columns with one more key: the range, of the given
// size, in which the id of a row's bitmaps lies. It refuses a list whose results would
// not merge back into those that it has without the key.
func SplitByIDRange(source string, size int) (string, error) {
	if size < 2 {
		return "", fmt.Errorf("the id range is %d, but must be at least 2; Doris's manual uses 5000000", size)
	}
	if source == "" {
		return "", errNothingToSplit
	}
	columns, err := Parse(source)
	if err != nil {
		return "", err
	}
	bitmaps, err := columns.splittable()
	if err != nil {
		return "", err
	}
	// A row that has no id for one bitmap may have it for another.
	var ids []string
	for _, s := range bitmaps {
		if id := s.args[0]; id == unconditional(id) {
			ids = []string{id.written()}
			break
		}
		ids = append(ids, s.args[0].written())
	}
	id := strings.Join(ids, ", ")
	if len(ids) > 1 {
		id = "coalesce(" + id + ")"
	}
	tokens, _ := lex(source)
	last := tokens[len(tokens)-2] // before the end, and so before any last comment
	return fmt.Sprintf("%s, id_range_%d=id_range(%s, %d, '%s')", strings.TrimSuffix(source[:last.end], ","), size, id, size, bitmaps[0].function), nil
}

var errNothingToSplit = errors.New("an id range splits bitmaps, but no column builds one, as users=to_bitmap(user_id) does")

// splittable returns the calls that build bitmaps, which are all of one id.
func (c *Columns) splittable() (bitmaps []*syntax, err error) {
	for _, it := range c.items {
		s := it.value
		for s.function == "bitmap_union" && len(s.args) == 1 && aggregates[s.args[0].function].fn == BitmapUnion {
			s = s.args[0]
		}
		switch {
		case RangeSize(it.name) != "":
			return nil, s.errorf("the columns are already split by id range, by %s", it.name)
		case s.aggregated && !isAggregate(s):
			return nil, s.errorf("with an id range, %s would be computed for each range and not for the whole; keep the aggregates that it comes from", s.name())
		case s.function == "bitmap_union" || s.function == "bitmap_intersect":
			return nil, s.errorf("stored bitmaps cannot be split by id range; split them when they are built, and then keep their id_range_ column as a key")
		case buildsBitmap(s.function) && len(s.args) == 1:
			bitmaps = append(bitmaps, s)
		}
	}
	if len(bitmaps) == 0 {
		return nil, errNothingToSplit
	}
	first := bitmaps[0]
	for _, s := range bitmaps[1:] {
		if s.function != first.function || !alike(unconditional(s.args[0]), unconditional(first.args[0])) {
			return nil, s.errorf("%s and %s hold different ids, which no one range can split; "+
				"write the id alike in both, or give each a target of its own", first.name(), s.name())
		}
	}
	return bitmaps, nil
}

// alike minds the case of names, since a file can have both id and ID.
func alike(a, b *syntax) bool {
	return a.function == b.function && a.literal == b.literal && a.to == b.to && slices.Equal(a.path, b.path) && slices.EqualFunc(a.args, b.args, alike)
}

// unconditional returns x for a choice between x and NULL, and else s itself.
func unconditional(s *syntax) *syntax {
	if (s.function == "if" || s.function == "CASE") && len(s.args) == 3 {
		if null := slices.IndexFunc(s.args[1:], func(s *syntax) bool { return s.function == "NULL" }); null >= 0 {
			return unconditional(s.args[2-null])
		}
	}
	return s
}
