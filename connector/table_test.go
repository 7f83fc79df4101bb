package connector

import (
	"regexp"
	"strings"
	"testing"
)

// The spellings are those of Doris's ScalarType.toString and PrimitiveType.
func TestParseType(t *testing.T) {
	for spelling, want := range map[string]Type{
		"bigint":          {Name: "BIGINT"},
		"int(11)":         {Name: "INT"},
		"datev2":          {Name: "DATE"},
		"DATETIME":        {Name: "DATETIME"},
		"datetimev2(3)":   {Name: "DATETIME", Scale: 3},
		"DATETIMEV2":      {Name: "DATETIME", Scale: Unknown},
		"varchar(20)":     {Name: "VARCHAR", Size: 20},
		"VARCHAR":         {Name: "VARCHAR", Size: Unknown},
		"character(255)":  {Name: "CHAR", Size: 255},
		"text":            {Name: "STRING"},
		"decimalv3(9, 2)": {Name: "DECIMAL", Size: 9, Scale: 2},
		"DECIMAL64(18,0)": {Name: "DECIMAL", Size: 18},
		"array<int>":      {Name: "ARRAY<INT>"},
	} {
		if got := parseType(spelling); got != want {
			t.Errorf("%s: got %+v, want %+v", spelling, got, want)
		}
	}
}

func TestParseTableName(t *testing.T) {
	for text, want := range map[string]TableName{
		"dw.uv": {"dw", "uv"}, "`a.b`.`c``d`": {"a.b", "c`d"}, "数据.my table": {"数据", "my table"},
		"uv": {}, "a.b.c": {}, ".uv": {}, "dw.": {}, "dw.`uv": {}, "dw.``": {},
	} {
		if got, err := ParseTableName(text); got != want || (err != nil) != (want == TableName{}) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("dw", "a.`b", "decimalv3(9,2)")
	f.Fuzz(func(t *testing.T, database, table, other string) {
		name := TableName{database, table}
		if got, _ := ParseTableName(name.String()); database != "" && table != "" && got != name {
			t.Errorf("%+v came back as %+v", name, got)
		}
		if parsed := parseType(other); parsed.Size < Unknown || parsed.Scale < Unknown {
			t.Errorf("%q is %+v", other, parsed)
		}
	})
}

func TestUnwritablePartitions(t *testing.T) {
	for _, printed := range []string{
		"[types: [DATEV2, VARCHAR]; keys: [2026-01-19, Paris, TX]; ]",
		`[types: [VARCHAR]; keys: [a\]; ]`,
		`[types: [VARCHAR]; keys: ['"]; ]`,
	} {
		if p := parsePartition(map[string]string{"Range": printed}); p.check() == nil {
			t.Errorf("%s would be added as %s", printed, addPartitionSQL(TableName{}, p))
		}
	}
}

// Whatever Doris prints, the quotes of a statement that is made from it are balanced.
func FuzzPartitions(f *testing.F) {
	f.Add("[types: [DATEV2]; keys: [2026-01-19]; ..types: [DATEV2]; keys: [MAXVALUE]; )")
	f.Add("[types: [VARCHAR]; keys: [Xi'an]; , types: [VARCHAR]; keys: [default key]; ]")
	f.Add("AUTO PARTITION BY RANGE (date_trunc(`dt`, 'day'))\n()")
	literals := regexp.MustCompile(`'[^'\\]*'|"[^"\\]*"|NULL|MAXVALUE`)
	f.Fuzz(func(t *testing.T, printed string) {
		if p := parsePartitioning(printed); p.Auto && len(p.Columns) == 0 {
			t.Errorf("%+v has no column", p)
		}
		if p := parsePartition(map[string]string{"Range": printed}); p.check() == nil {
			_, values, _ := strings.Cut(addPartitionSQL(TableName{}, p), " VALUES ")
			if rest := literals.ReplaceAllString(values, ""); strings.Trim(rest, "IN[(), ") != "" {
				t.Errorf("%q stands outside the literals of %s", rest, values)
			}
		}
	})
}
