package connector

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// This file has all the SQL that the client sends. Statements are plain text,
// because Doris supports prepared ones unevenly. The only text from outside is
// in quoted names, in labels, which are checked, and in the values of rows.go.

// sessionSettings keep a server's defaults from weakening an INSERT.
func sessionSettings(insertTimeout time.Duration) []string {
	return []string{
		"SET group_commit = 'off_mode'", // group commit ignores the label
		"SET enable_insert_strict = true",
		"SET enable_insert_value_auto_cast = false", // it cuts long text, even when strict
		"SET time_zone = '+00:00'",
		fmt.Sprintf("SET insert_timeout = %d", insertTimeout/time.Second),
	}
}

func describeSQL(name TableName) string { return "DESC " + name.quoted() + " ALL" }

func extrasSQL(name TableName) string { return "DESC " + name.quoted() }

func labelStateSQL(database, label string) string {
	return "SHOW TRANSACTION FROM " + quoteName(database) + " WHERE label = '" + label + "'"
}

// insertSQL returns an INSERT up to its first row.
func insertSQL(name TableName, label string, columns []*Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = quoteName(c.Name)
	}
	return fmt.Sprintf("INSERT INTO %s WITH LABEL %s (%s) VALUES\n", name.quoted(), quoteName(label), strings.Join(names, ","))
}

// columnsHeader returns Stream Load's "columns" header, which Doris parses as a
// select list: the fields of a line, then the columns that are computed from them.
func columnsHeader(table *Table, columns []*Column) string {
	var fields, computed []string
	spare := func() string {
		name := fmt.Sprintf("t_%d", len(fields))
		for table.Column(name) != nil {
			name += "_"
		}
		return name
	}
	for _, c := range columns {
		field := quoteName(c.Name)
		if decoder := formOf(c.Type).decoder(); decoder != "" {
			field = spare()
			computed = append(computed, quoteName(c.Name)+"="+decoder+"("+field+")")
		}
		fields = append(fields, field)
	}
	if len(columns) == 1 {
		fields = append(fields, spare()) // see csvPadding
	}
	return strings.Join(slices.Concat(fields, computed), ",")
}

func (n TableName) quoted() string { return quoteName(n.Database) + "." + quoteName(n.Table) }

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func unquoteName(name string) string {
	if name[0] != '`' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], "``", "`")
}
