package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/dorisformat"
)

func TestSplitByIDRange(t *testing.T) {
	for _, c := range [][2]string{
		{"k, u=to_bitmap(a), -- users", "k, u=to_bitmap(a), id_range_8=id_range(a, 8, 'to_bitmap')"},
		{"BITMAP_UNION(Bitmap_Hash((a + 1) * 2))", "BITMAP_UNION(Bitmap_Hash((a + 1) * 2)), id_range_8=id_range((a + 1) * 2, 8, 'bitmap_hash')"},
		{"to_bitmap(if(c, a, NULL)), to_bitmap((`a`)), hll_hash(b)", "id_range(`a`, 8, 'to_bitmap')"},
		{"to_bitmap(if(c, NULL, a)), to_bitmap(CASE WHEN d THEN a END)", "id_range(coalesce(if(c, NULL, a), CASE WHEN d THEN a END), 8, 'to_bitmap')"},
		{"to_bitmap(a), to_bitmap(b)", "hold different ids"},
		{"to_bitmap(id), to_bitmap(ID)", "hold different ids"},
		{"to_bitmap(a + 1), to_bitmap(a + 2)", "hold different ids"},
		{"to_bitmap(a), to_bitmap(if(c, a, 0))", "hold different ids"},
		{"to_bitmap(a), bitmap_hash(a)", "hold different ids"},
		{"to_bitmap(a), bitmap_union(b)", "stored bitmaps cannot be split"},
		{"bitmap_intersect(b)", "stored bitmaps cannot be split"},
		{"to_bitmap(a), mean=sum(b) / count(*)", "computed for each range"},
		{"id_range_4=a DIV 4, to_bitmap(a)", "already split"},
		{"k, hll_hash(a)", "no column builds one"},
		{"", "no column builds one"},
	} {
		got, err := SplitByIDRange(c[0], 8)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c[1]) {
			t.Errorf("%s: got %s, want %s", c[0], got, c[1])
		}
	}
	if _, err := SplitByIDRange("to_bitmap(a)", -8); err == nil {
		t.Error("a negative size was taken")
	}
}

func TestIDRangeIsThatOfTheMember(t *testing.T) {
	input := table{}.with("s STRING", "9", "10", "18446744073709551615").with("n BIGINT", "9", "10", "-1")
	hashed := func(s string) uint64 { return dorisformat.BitmapHash64([]byte(s)) / 10 }
	for _, c := range [][2]string{
		{"id_range(s, 10, 'to_bitmap')", "0 1 1844674407370955161"},
		{"id_range(n, 10, 'bitmap_agg')", "0 1 1844674407370955161"},
		{"id_range(n, 10, 'bitmap_hash64')", fmt.Sprint(hashed("9"), hashed("10"), hashed("-1"))},
		{"id_range(n, 10, 'to_bitmap')", "row 2: n is -1, but to_bitmap holds only"},
		{"id_range(n, n, 'to_bitmap')", "refused: id_range takes a size"},
		{"id_range(n, 0, 'to_bitmap')", "refused: id_range takes a size"},
		{"id_range(n, 10, 'sum')", "refused: id_range takes 'to_bitmap'"},
	} {
		if got := input.outcome(t, c[0], "", Options{}); !strings.HasPrefix(got, c[1]) {
			t.Errorf("%s: got %s, want %s", c[0], got, c[1])
		}
	}
	if got := input.outcome(t, "id_range(n, 10, 'to_bitmap')", "", Options{SkipBadIDs: true}); got != "0 1 NULL" {
		t.Errorf("with bad ids skipped, got %s", got)
	}
}
