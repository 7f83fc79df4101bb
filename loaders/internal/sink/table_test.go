package sink

import (
	"fmt"
	"strings"
	"testing"

	"github.com/doris-etl/doris-etl/internal/column"
)

func TestTable(t *testing.T) {
	vectors := []*column.Vector{
		vectorOf(textType, "北京", "\x1b[2J\r\n", nil, "\u202eab\xff", "e\u0301"),
		vectorOf(intType, 1, -200, nil, 30, 4),
		vectorOf(column.Type{Kind: column.Bitmap}, "\x00", "\x01\x07\x00\x00\x00", nil, "\x00", "\x00"),
		vectorOf(column.Type{Kind: column.Bool}, 1, 0, nil, 1, 0),
	}
	var out strings.Builder
	table := NewTable(&out, columnsOf("city n users ok\a", vectors), []int{1}, "")
	check(t, put(table, vectors...))
	check(t, table.Commit())
	want := `city             n      users  ok\a
NULL          NULL       NULL  NULL
\x1b[2J\r\n   -200  bitmap(1)  false
北京             1  bitmap(0)  true
` + "e\u0301" + `                4  bitmap(0)  false
\u202eab\xff    30  bitmap(0)  true
`
	if out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

func TestLongTableKeepsItsOrderAndWaitsForCommit(t *testing.T) {
	var out, want strings.Builder
	v := vectorOf(intType)
	want.WriteString("     n\n")
	for n := heldRows + 10; n > 0; n-- {
		v.AppendWord(int64(n))
		fmt.Fprintf(&want, "%6d\n", n)
	}
	table := NewTable(&out, []Column{{Name: "n", Type: intType}}, []int{0}, t.TempDir())
	check(t, put(table, v))
	check(t, put(table, vectorOf(intType, 12345678)))
	if out.Len() > 0 {
		t.Error("rows were shown before the commit")
	}
	check(t, table.Commit())
	if out.String() != want.String()+"12345678\n" {
		t.Errorf("the table starts %.40q and has %d bytes, want %d", &out, out.Len(), want.Len()+9)
	}
}
