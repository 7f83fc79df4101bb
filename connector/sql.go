package connector

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file has all the SQL that the client sends. Statements are plain text,
// because Doris supports prepared ones unevenly. The only text from outside is
// in quoted names, in labels, which are checked, and in literals, none of which
// relies on a rule for escapes.

// sessionSettings keep a server's defaults from weakening an INSERT, from cutting a
// long result short, and from reading sketches as NULL. Each is a statement of its
// own, since a release may lack a variable.
func sessionSettings(insertTimeout time.Duration) []string {
	return []string{
		"SET group_commit = 'off_mode'", // group commit ignores the label
		"SET enable_insert_strict = true",
		"SET enable_insert_value_auto_cast = false", // it cuts long text, even when strict
		"SET enable_strong_consistency_read = true", // a follower can lag behind a commit
		"SET time_zone = '+00:00'",
		fmt.Sprintf("SET insert_timeout = %d", insertTimeout/time.Second),
		fmt.Sprintf("SET query_timeout = %d", maxLoadTime/time.Second),
		fmt.Sprintf("SET sql_select_limit = %d", int64(math.MaxInt64)),
		fmt.Sprintf("SET default_order_by_limit = %d", int64(math.MaxInt64)),
		"SET return_object_data_as_binary = true",
	}
}

// leaseSQL has a frontend close the connection once it has been idle for so long. It
// looks each second, and a statement that has only partly arrived counts as idleness.
func leaseSQL(lease time.Duration) string {
	return fmt.Sprintf("SET wait_timeout = %d", lease/time.Second)
}

const (
	versionSQL  = "SELECT @@version_comment"
	backendsSQL = "SHOW BACKENDS"
)

// probeSQL reads an empty sketch as a load would.
func probeSQL(f form) string {
	return "SELECT " + map[form]string{bitmapForm: "bitmap_count", hllForm: "hll_cardinality"}[f] + "(" + f.decoder() + "('AA=='))"
}

func describeSQL(name TableName) string { return "DESC " + name.quoted() + " ALL" }

func extrasSQL(name TableName) string { return "DESC " + name.quoted() }

func labelStateSQL(database, label string) string {
	return "SHOW TRANSACTION FROM " + quoteName(database) + " WHERE label = '" + label + "'"
}

// insertSQL returns an INSERT up to its first row.
func insertSQL(name TableName, temporaryPartitions []string, label string, columns []*Column) string {
	into := Part{Table: name, Partitions: temporaryPartitions, Temporary: true}
	names := join(columns, func(c *Column) string { return quoteName(c.Name) })
	return fmt.Sprintf("INSERT INTO %s WITH LABEL %s (%s) VALUES\n", into.source(), quoteName(label), names)
}

// selectSQL writes a whole number bare if its column is known to hold such. Doris
// may compare a number with text as doubles, which is inexact and uses no index.
func selectSQL(list string, from Part, known ...Column) string {
	statement := "SELECT " + list + " FROM " + from.source()
	if len(from.Where) == 0 {
		return statement
	}
	conditions := make([]string, len(from.Where))
	for i, c := range from.Where {
		value, column := literal(c.Value), (&Table{Columns: known}).Column(c.Column)
		if _, err := strconv.ParseInt(c.Value, 10, 64); err == nil && column != nil && strings.HasSuffix(column.Type.Name, "INT") {
			value = c.Value
		}
		conditions[i] = quoteName(c.Column) + " " + comparisons[c.Is] + " " + value
	}
	return statement + " WHERE " + strings.Join(conditions, " AND ")
}

var comparisons = [...]string{Equal: "=", AtLeast: ">=", Below: "<"}

func countSQL(from Part) string { return selectSQL("count(*)", from) }

func anyRowSQL(from Part) string { return selectSQL("1", from) + " LIMIT 1" }

// rowsSQL selects the columns and then, for each DOUBLE, what its text is short of
// it. Doris 4 prints floats with a digit too few to tell them all apart.
func rowsSQL(columns []Column, from Part) string {
	var values, remainders []string
	for _, c := range columns {
		value := quoteName(c.Name)
		switch c.Type.Name {
		case "BITMAP", "HLL":
			value = strings.ToLower(c.Type.Name) + "_to_base64(" + value + ")"
		case "FLOAT":
			value = "CAST(" + value + " AS DOUBLE)"
		case "DOUBLE":
			value = "CAST(" + value + " AS STRING)"
			remainders = append(remainders, quoteName(c.Name)+" - CAST("+value+" AS DOUBLE)")
		}
		values = append(values, value)
	}
	return selectSQL(strings.Join(slices.Concat(values, remainders), ", "), from, columns...)
}

func (p Part) source() string {
	if len(p.Partitions) == 0 {
		return p.Table.quoted()
	}
	return p.Table.quoted() + " " + partitionWord(p.Temporary) + " (" + join(p.Partitions, quoteName) + ")"
}

func partitionWord(temporary bool) string {
	if temporary {
		return "TEMPORARY PARTITION"
	}
	return "PARTITION"
}

func tablesSQL(database string) string { return "SHOW TABLES FROM " + quoteName(database) }

func showCreateSQL(name TableName) string { return "SHOW CREATE TABLE " + name.quoted() }

func partitionsSQL(name TableName, temporary bool) string {
	return "SHOW " + partitionWord(temporary) + "S FROM " + name.quoted()
}

func addPartitionSQL(name TableName, p Partition) string {
	key := func(k Key) string { return "(" + join(k, partitionLiteral) + ")" }
	statement := "ALTER TABLE " + name.quoted() + " ADD " + partitionWord(p.Temporary) + " IF NOT EXISTS " + quoteName(p.Name)
	switch {
	case p.Upper != nil:
		statement += " VALUES [" + key(p.Lower) + ", " + key(p.Upper) + ")"
	case p.Members != nil:
		statement += " VALUES IN (" + join(p.Members, key) + ")"
	}
	if p.replicas != "" {
		statement += ` ("replication_allocation" = "` + p.replicas + `")`
	}
	if p.buckets > 0 {
		statement += " " + distributionSQL(p.hashed, p.buckets)
	}
	return statement
}

// partitionLiteral quotes a value that [Partition.check] has passed. In this place
// Doris takes neither a function nor, in all releases, an escape.
func partitionLiteral(value string) string {
	switch {
	case value == Null || value == MaxValue:
		return value
	case strings.Contains(value, "'"):
		return `"` + value + `"`
	}
	return "'" + value + "'"
}

func dropPartitionSQL(name TableName, partition string, temporary bool) string {
	return "ALTER TABLE " + name.quoted() + " DROP " + partitionWord(temporary) + " IF EXISTS " + quoteName(partition)
}

func replacePartitionsSQL(name TableName, old, temporary []string) string {
	return fmt.Sprintf("ALTER TABLE %s REPLACE PARTITION (%s) WITH TEMPORARY PARTITION (%s)",
		name.quoted(), join(old, quoteName), join(temporary, quoteName))
}

func createLikeSQL(name, model TableName) string {
	return "CREATE TABLE IF NOT EXISTS " + name.quoted() + " LIKE " + model.quoted() + " WITH ROLLUP"
}

// Without the property Doris swaps the tables, and a repeat would swap them back.
func replaceTableSQL(name TableName, with string) string {
	return "ALTER TABLE " + name.quoted() + " REPLACE WITH TABLE " + quoteName(with) + ` PROPERTIES ("swap" = "false")`
}

func dropTableSQL(name TableName) string { return "DROP TABLE IF EXISTS " + name.quoted() }

var modelWords = map[Model]string{Aggregate: "AGGREGATE", Unique: "UNIQUE", Duplicate: "DUPLICATE"}

func createTableSQL(d Definition, property string) string {
	var columns, keys []string
	for _, c := range d.Columns {
		null := "NULL"
		if c.NotNull || formOf(c.Type).isSketch() {
			null = "NOT NULL"
		}
		if c.Name == d.Stamp {
			null += " DEFAULT CURRENT_TIMESTAMP(6)"
		}
		columns = append(columns, "  "+quoteName(c.Name)+" "+strings.TrimSpace(c.Type.String()+" "+c.Aggregation)+" "+null)
		if c.Key {
			keys = append(keys, c.Name)
		}
	}
	lines := []string{"CREATE TABLE IF NOT EXISTS " + d.Name.quoted() + " (", strings.Join(columns, ",\n"), ")"}
	if len(keys) > 0 {
		lines = append(lines, modelWords[d.Model]+" KEY("+join(keys, quoteName)+")")
	}
	if d.PartitionBy != "" {
		lines = append(lines, "AUTO PARTITION BY RANGE (date_trunc("+quoteName(d.PartitionBy)+", "+literal(d.Unit)+")) ()")
	}
	lines = append(lines, distributionSQL(d.HashBy, d.Buckets))
	var properties []string
	if len(keys) == 0 {
		properties = append(properties, `"enable_duplicate_without_keys_by_default" = "true"`)
	}
	if property != "" {
		properties = append(properties, property)
	}
	if len(properties) > 0 {
		lines = append(lines, "PROPERTIES ("+strings.Join(properties, ", ")+")")
	}
	return strings.Join(lines, "\n")
}

func distributionSQL(hashed []string, buckets int) string {
	by := "RANDOM"
	if len(hashed) > 0 {
		by = "HASH(" + join(hashed, quoteName) + ")"
	}
	return fmt.Sprintf("DISTRIBUTED BY %s BUCKETS %d", by, max(buckets, 1))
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
			value := decoder + "(" + field + ")"
			if formOf(c.Type) == textForm { // a release too old to load into decodes "" as NULL
				value = "ifnull(" + value + "," + field + ")"
			}
			computed = append(computed, quoteName(c.Name)+"="+value)
		}
		fields = append(fields, field)
	}
	if len(columns) == 1 {
		fields = append(fields, spare()) // see csvPadding
	}
	return strings.Join(slices.Concat(fields, computed), ",")
}

func join[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

func literal(text string) string { return string(appendLiteral(nil, []byte(text))) }

func (n TableName) quoted() string { return quoteName(n.Database) + "." + quoteName(n.Table) }

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func unquoteName(name string) string {
	if name[0] != '`' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], "``", "`")
}
