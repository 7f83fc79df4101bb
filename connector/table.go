package connector

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// TableName names a table.
type TableName struct{ Database, Table string }

var tableName = regexp.MustCompile("^([^.`]+|`(?:[^`]|``)+`)\\.([^.`]+|`(?:[^`]|``)+`)$")

// ParseTableName reads "database.table". Backticks quote a part that holds a dot.
func ParseTableName(s string) (TableName, error) {
	parts := tableName.FindStringSubmatch(s)
	if parts == nil {
		return TableName{}, fmt.Errorf("%q does not name a table: write database.table", s)
	}
	return TableName{unquoteName(parts[1]), unquoteName(parts[2])}, nil
}

// String returns the name as [ParseTableName] reads it.
func (n TableName) String() string {
	if strings.ContainsAny(n.Database+n.Table, ".`") {
		return n.quoted()
	}
	return n.Database + "." + n.Table
}

// Model says what a table does with rows that have the same key.
type Model string

// The table models.
const (
	Aggregate Model = "AGG_KEYS"    // merges them
	Unique    Model = "UNIQUE_KEYS" // keeps the last
	Duplicate Model = "DUP_KEYS"    // keeps them all
)

// Table describes a table.
type Table struct {
	Name    TableName
	Model   Model
	Columns []Column
}

// Column returns the column with the given name, in any case, or nil.
func (t *Table) Column(name string) *Column {
	for i := range t.Columns {
		if strings.EqualFold(t.Columns[i].Name, name) {
			return &t.Columns[i]
		}
	}
	return nil
}

// Column describes a column. Over HTTP Doris tells less than over MySQL, so
// without a MySQL address Key and NotNull may be false, and Required is false, for
// a column that is so. Doris itself then fails a load that breaks the last two.
type Column struct {
	Name string
	Type Type
	// Aggregation is how an aggregate table merges the column's values, such as
	// "SUM" or "BITMAP_UNION". It is empty for keys and in other tables.
	Aggregation string
	Key         bool
	NotNull     bool
	// Required says that a load must fill the column: it is NOT NULL, and has no
	// default and no generated value.
	Required bool
}

// Unknown stands for a number that is not known, such as a parameter of a [Type]
// that Doris does not tell over HTTP.
const Unknown = -1

// Type is a column's type.
type Type struct {
	// Name is in upper case and without the storage version: "DATE", not "datev2".
	Name string
	// Size is the most bytes in a CHAR or VARCHAR, or [Unknown], or the most
	// digits in a DECIMAL.
	Size int
	// Scale is the number of digits after the point of a DECIMAL, or of the
	// seconds of a DATETIME, for which it may be [Unknown].
	Scale int
}

// String returns the type as SQL writes it.
func (t Type) String() string {
	switch {
	case t.Name == "DECIMAL":
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Size, t.Scale)
	case t.Size > 0 || t.Scale > 0:
		return fmt.Sprintf("%s(%d)", t.Name, max(t.Size, t.Scale))
	}
	return t.Name
}

var typeSyntax = regexp.MustCompile(`^(\w+)(?:\((\d{1,9})(?:, ?(\d{1,9}))?\))?$`)

// parseType reads a type in any of the spellings of DESC and _schema.
func parseType(s string) Type {
	s = strings.ToUpper(s)
	parts := typeSyntax.FindStringSubmatch(s)
	if parts == nil {
		return Type{Name: s}
	}
	first, err := strconv.Atoi(parts[2])
	if err != nil {
		first = Unknown
	}
	second, _ := strconv.Atoi(parts[3]) // absent means zero
	switch name := parts[1]; {
	case strings.HasPrefix(name, "DECIMAL"):
		return Type{Name: "DECIMAL", Size: first, Scale: second}
	case name == "DATETIME": // the old storage has no fractions
		return Type{Name: "DATETIME", Scale: max(first, 0)}
	case name == "DATETIMEV2":
		return Type{Name: "DATETIME", Scale: first}
	case name == "DATEV2":
		return Type{Name: "DATE"}
	case name == "CHAR" || name == "CHARACTER":
		return Type{Name: "CHAR", Size: first}
	case name == "VARCHAR":
		return Type{Name: name, Size: first}
	case name == "TEXT":
		return Type{Name: "STRING"}
	default:
		return Type{Name: name}
	}
}

// aggregationOf picks the aggregation from a column's list of extras. Doris
// also shows one, NONE or REPLACE, on the columns of tables that do not aggregate.
func aggregationOf(model Model, extras string) string {
	for extra := range strings.SplitSeq(strings.ToUpper(extras), ",") {
		if model == Aggregate && extra != "NONE" && extra != "BLOOM_FILTER" {
			return extra
		}
	}
	return ""
}
