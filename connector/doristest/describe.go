package doristest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

func (p *parser) describe() statement {
	name, all := p.tableName(), p.accept("all")
	titles := "Field Type Null Key Default Extra"
	if all {
		titles = "IndexName IndexKeysType Field Type InternalType Null Key Default Extra Visible DefineExpr WhereClause"
	}
	return listing(titles, func(s *session) (rows [][]any, err error) {
		_, t, err := s.table(name, anyPrivilege)
		if err != nil {
			return nil, err
		}
		indexes := []index{{t.name, upTo(len(t.columns))}}
		if all {
			indexes = append(indexes, t.rollups...)
		}
		for _, index := range indexes {
			if rows != nil {
				rows = append(rows, slices.Repeat([]any{""}, len(rows[0])))
			}
			model := string(t.model)
			for _, at := range index.columns {
				c := &t.columns[at]
				typ, null, key := s.spell(c.typ, c.typ.String()), yesNo(c.nullable), strconv.FormatBool(at < t.keys)
				row := []any{c.name, typ, null, key, c.shownDefault(), t.extra(c, !all)}
				if all {
					row = []any{index.name, model, c.name, typ, s.spell(c.typ, c.typ.internal()), null, key, row[4], row[5], "true", "", ""}
					index.name, model = "", ""
				}
				rows = append(rows, row)
			}
		}
		return rows, nil
	})
}

// spell returns the name of a type in the case that the release uses.
func (s *session) spell(t dataType, name string) string {
	if v := s.cluster.version; v < v2_1 || v < v3_0 && !t.isSketch() {
		return strings.ToUpper(name)
	}
	return name
}

// extra returns the Extra of DESC. That of DESC ALL leaves out AUTO_INCREMENT.
func (t *table) extra(c *column, numbering bool) string {
	var extras []string
	if c.aggregation != "" {
		extras = append(extras, c.aggregation)
	}
	if slices.ContainsFunc(splitList(t.properties["bloom_filter_columns"]), func(name string) bool { return strings.EqualFold(name, c.name) }) {
		extras = append(extras, "BLOOM_FILTER")
	}
	if c.numbered && numbering {
		extras = append(extras, "AUTO_INCREMENT")
	}
	return strings.Join(extras, ",")
}

func (p *parser) showColumns(full bool) statement {
	p.expect("from")
	name, titles := p.tableName(), "Field Type Null Key Default Extra"
	if name.db = cmp.Or(p.fromDatabase(), name.db); full {
		titles = "Field Type Collation Null Key Default Extra Privileges Comment"
	}
	return listing(titles, func(s *session) (rows [][]any, err error) {
		_, t, err := s.table(name, anyPrivilege)
		if err != nil {
			return nil, err
		}
		for i, c := range t.columns {
			row := []any{c.name, c.typ.String(), strings.ToUpper(yesNo(c.nullable)), strings.ToUpper(yesNo(i < t.keys)), c.shownDefault(), c.aggregation}
			if full {
				row = append(slices.Insert(row, 2, ""), "", c.comment)
			}
			rows = append(rows, row)
		}
		return rows, nil
	})
}

func yesNo(b bool) string {
	if b {
		return "Yes"
	}
	return "No"
}

// defaultText returns the default as text, or nil if it is NULL or a sketch.
func (c *column) defaultText() value {
	if c.fallback == nil || c.typ.isSketch() {
		return nil
	}
	return c.typ.format(c.fallback)
}

func (c *column) shownDefault() any {
	if c.typ.isSketch() {
		return "\x00"
	}
	if c.stamp != "" {
		return c.stamp
	}
	return c.defaultText()
}

// internal returns the type as DESC ALL shows it under InternalType.
func (t dataType) internal() string {
	switch t.kind {
	case kindDate:
		return "datev2"
	case kindDateTime:
		return fmt.Sprintf("datetimev2(%d)", t.scale)
	case kindDecimal:
		return fmt.Sprintf("decimalv3(%d,%d)", t.size, t.scale)
	}
	return t.String()
}

// primitive returns the type as the _schema endpoint shows it.
func (t dataType) primitive() string {
	switch {
	case t.isTime():
		return strings.ToUpper(string(t.kind)) + "V2"
	case t.kind == kindString:
		return "STRING"
	case t.kind != kindDecimal:
		return strings.ToUpper(string(t.kind))
	case t.size <= 9:
		return "DECIMAL32"
	case t.size <= 18:
		return "DECIMAL64"
	}
	return "DECIMAL128"
}

func (p *parser) showCreateTable() statement {
	name := p.tableName()
	return func(s *session) (out outcome, err error) {
		_, t, err := s.table(name, anyPrivilege)
		if err == nil {
			out.Columns, out.Rows = []string{"Table", "Create Table"}, [][]any{{t.name, t.definition()}}
		}
		return out, err
	}
}

// definition returns the table's CREATE statement. As in Doris, nothing in a
// name, a default or a partition's values is escaped.
func (t *table) definition() string {
	text := fmt.Sprintf("CREATE TABLE `%s` (\n%s\n) ENGINE=OLAP\n", t.name, joined(t.columns, ",\n", t.columnDefinition))
	if t.keys > 0 {
		text += t.model.keyword() + " KEY(" + t.names(upTo(t.keys), "`") + ")\n"
	}
	if t.comment != "" {
		text += "COMMENT '" + strings.ReplaceAll(t.comment, "'", `\'`) + "'\n"
	}
	if rule := t.partitioning; rule.columns != nil {
		var by string
		switch columns := t.names(rule.columns, "`"); {
		case rule.list:
			by = "LIST (" + columns + ")"
		case rule.auto:
			by = fmt.Sprintf("RANGE (date_trunc(%s, '%s'))", columns, rule.unit)
		default:
			by = "RANGE(" + columns + ")"
		}
		if rule.auto {
			text += "AUTO "
		}
		text += "PARTITION BY " + by + "\n(" + joined(t.ofKind(false), ",\n", t.partitionDefinition) + ")\n"
	}
	distribution := "RANDOM"
	if t.hashedBy != nil {
		distribution = "HASH(" + t.names(t.hashedBy, "`") + ")"
	}
	shown := maps.Clone(t.properties)
	delete(shown, "replication_num")
	shown["replication_allocation"] = allocation(t.replicas)
	if t.model == uniqueKeys {
		shown["enable_unique_key_merge_on_write"] = strconv.FormatBool(t.mergeOnWrite)
	}
	return fmt.Sprintf("%sDISTRIBUTED BY %s BUCKETS %d\nPROPERTIES (\n%s\n);", text, distribution, t.buckets,
		joined(slices.Sorted(maps.Keys(shown)), ",\n", func(key string) string { return `"` + key + `" = "` + shown[key] + `"` }))
}

func (t *table) columnDefinition(c column) string {
	text := "  `" + c.name + "` " + c.typ.String()
	if t.model == aggregateKeys && c.aggregation != "" {
		text += " " + c.aggregation
	}
	if !c.nullable {
		text += " NOT"
	}
	if text += " NULL"; c.numbered {
		text += fmt.Sprintf(" AUTO_INCREMENT(%d)", t.firstNumber)
	}
	if fallback := c.defaultText(); fallback != nil {
		text += fmt.Sprintf(` DEFAULT "%s"`, fallback)
	} else if c.stamp != "" {
		text += " DEFAULT " + c.stamp
	}
	if c.comment != "" {
		text += ` COMMENT "` + strings.ReplaceAll(c.comment, `"`, `\"`) + `"`
	}
	return text
}

func (t *table) partitionDefinition(p *partition) string {
	quote := `"`
	if t.columns[t.partitioning.columns[0]].typ.isTime() {
		quote = "'"
	}
	switch first := p.spans[0]; {
	case !first.single:
		return fmt.Sprintf("PARTITION %s VALUES [(%s), (%s))", p.name, t.formatKey(first.lower, quote), t.formatKey(first.upper, quote))
	case first.lower == nil:
		return "PARTITION " + p.name
	}
	return fmt.Sprintf("PARTITION %s VALUES IN (%s)", p.name, joined(p.spans, ",", func(member span) string {
		if len(member.lower) > 1 {
			return "(" + t.formatKey(member.lower, quote) + ")"
		}
		return t.formatKey(member.lower, quote)
	}))
}
