package expr

import (
	"fmt"
	"strings"
	"testing"
)

func TestIDsAreTracedAndNeverMixed(t *testing.T) {
	input := table{}.with("s STRING").with("n BIGINT").with("f DOUBLE")
	for _, c := range [][2]string{
		{"x=DICT_ID('Users', s)", "users"},
		{"x=bitmap_to_base64(bitmap_union(to_bitmap(cast(dict_id('a', s) AS INT))))", "a"},
		{"x=hll_hash(if(n > 0, dict_id('a', s), NULL))", "a"},
		{"x=CASE s WHEN 'x' THEN dict_id('a', n) WHEN lower(s) THEN 0 ELSE dict_id('a', s) END", "a"},
		{"x=bitmap_or(to_bitmap(numbered_by('a', n)), to_bitmap(dict_id('a', s)))", "a"},
		{"x=bitmap_count(to_bitmap(dict_id('a', s)))", ""},
		{"x=dict_id('a', s) % 8 + dict_id('b', s)", ""},
		{"x=coalesce(dict_id('a', s), n)", "refused: dict_id('a', s) is numbered by dictionary a and n is not numbered by a dictionary"},
		{"x=bitmap_xor(to_bitmap(dict_id('a', s)), to_bitmap(dict_id('b', s)))", "refused: to_bitmap(dict_id('a', s)) is numbered by dictionary a and"},
		{"n, x=bitmap_contains(to_bitmap(dict_id('a', s)), n)", "refused: to_bitmap(dict_id('a', s)) is numbered by dictionary a and n is not"},
		{"x=dict_id(s, s)", "refused: dict_id takes a dictionary's name as text in quotes"},
		{"x=dict_id('a', f)", "refused: dict_id takes a string or an integer, but f is DOUBLE"},
		{"x=dict_id('a', max(s))", "refused: dict_id numbers the input's rows, so it cannot take an aggregate"},
		{"s, x=count(*) + dict_id('a', s)", "refused: dict_id('a', s) is beside an aggregate, so it must be a key"},
	} {
		plan, err := input.plan(c[0], "", Options{})
		if err != nil && (!strings.HasPrefix(c[1], "refused") || !strings.HasPrefix("refused: "+err.Error(), c[1])) || err == nil && plan.Outputs[0].Dictionary != c[1] {
			t.Errorf("%s: got %+v, %v; want %q", c[0], plan, err, c[1])
		}
	}
}

func TestKeysAreReadInPassesOfTheirOwn(t *testing.T) {
	input := table{}.with("s STRING").with("n BIGINT").with("page STRING")
	plan := must(input.plan("page, a=to_bitmap(dict_id('u', s)), b=max(dict_id('u', s)), c=min(dict_id('v', dict_id('u', s)))", "dict_id('u', n) < 5", Options{}))
	got := fmt.Append(nil, plan.Inputs())
	for _, call := range plan.IDCalls {
		got = fmt.Append(got, " ", call.Dictionary, call.Pass, call.Keys.Inputs())
	}
	if want := "[2] u0 [1] u1 [0] v2 []"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
