package doristest

import (
	"fmt"
	"hash/crc32"
	"strings"
)

// maxErrorLines is how many filtered rows the error log describes.
const maxErrorLines = 50

// A digest identifies a table and a set of rows, in any order. Zero is none.
type digest uint64

func digestOf(text string) digest { return 1 + digest(crc32.ChecksumIEEE([]byte(text))) }

// A batch gathers the rows of one load, by either transport, and filters out
// those that do not fit the table.
type batch struct {
	cluster *Cluster
	schema  *schema
	strict  bool // filter a row with an unreadable value, rather than store NULL
	cutText bool // cut long text, rather than filter the row

	rows     [][]value
	digest   digest
	filtered int
	errorLog []string
}

func (c *Cluster) newBatch(s *schema, strict, cutText bool) *batch {
	return &batch{cluster: c, schema: s, strict: strict, cutText: cutText, digest: digestOf(s.name)}
}

// A source supplies one column of the table.
type source struct {
	operand
	derived bool // by an expression of a Stream Load, which strict mode does not cover
}

// complete checks the sources, one to a column, and fills gaps with defaults.
func (s *schema) complete(sources []source) error {
	for i, c := range s.columns {
		switch from := sources[i]; {
		case from.eval == nil && c.fallback == nil && !c.nullable:
			return dorisErrorf("Column has no default value, column=%s", c.name)
		case from.eval == nil:
			sources[i].operand = constant(c.typ, c.fallback)
		case c.typ.isSketch() && from.typ.isText():
			return hazard(fmt.Sprintf("column %s is given text in place of a %s: use %[2]s_from_base64", c.name, c.typ))
		case !c.typ.takes(from.typ):
			return fmt.Errorf("column %s: cannot cast %s to %s", c.name, from.typ, c.typ)
		}
	}
	return nil
}

// add makes a row from the fields of a line. An error fails the whole load.
func (b *batch) add(sources []source, fields []value, line string) error {
	row := make([]value, len(sources))
	for i, from := range sources {
		v, err := from.eval(fields)
		if err != nil {
			return err
		}
		var reason string
		if row[i], reason = b.fit(&b.schema.columns[i], v, from); reason != "" {
			b.filter(reason, line)
			return nil
		}
	}
	if !b.schema.partitions.admits(row) {
		b.filter("no partition for this tuple", line)
		return nil
	}
	b.rows = append(b.rows, row)
	b.digest += digestOf(keyOf(row))
	return nil
}

// fit returns the value to store in a column, or the reason to filter the row.
func (b *batch) fit(c *column, v value, from source) (stored value, reason string) {
	log := &b.cluster.violations
	stored, exact := c.typ.convert(v, from.typ)
	switch unreadable := stored == nil && v != nil; {
	case unreadable && b.strict && !from.derived:
		return nil, fmt.Sprintf("column(%s) value is incorrect while strict mode is true, src value is %s", c.name, from.typ.format(v))
	case stored == nil && !c.nullable:
		return nil, fmt.Sprintf("column(%s) values is null while columns is not nullable", c.name)
	case unreadable:
		log.addf("column %s: %.40q is no %s, and is stored as NULL", c.name, from.typ.format(v), c.typ)
	case !exact:
		log.addf("column %s: %.40s is stored as %s", c.name, from.typ.format(v), c.typ.format(stored))
	}
	text, ok := stored.(string)
	if !ok {
		return stored, ""
	}
	limit := c.typ.size
	if c.typ.kind == kindString {
		limit = b.cluster.version.maxString()
	}
	if len(text) > limit {
		// The limit counts bytes, but the cut counts characters.
		cut := fmt.Sprintf("%.*s", min(limit, maxVarchar), text)
		if !b.cutText || c.typ.kind == kindString || len(cut) > limit {
			return nil, fmt.Sprintf("column_name[%s], the length of input is too long than schema. "+
				"first 32 bytes of input str: [%s] schema length: %d; actual length: %d; ",
				c.name, text[:min(len(text), 32)], limit, len(text))
		}
		log.addf("column %s: %.40q is cut to fit %s", c.name, text, c.typ)
		text = cut
	}
	return strings.Clone(text), "" // so that a key does not keep its whole line alive
}

func (b *batch) filter(reason, line string) {
	if b.filtered++; b.filtered <= maxErrorLines {
		b.errorLog = append(b.errorLog, fmt.Sprintf("Reason: %s. src line [%s]; \n", reason, line))
	}
}

func (b *batch) total() int { return len(b.rows) + b.filtered }

func (b *batch) filteredOver(ratio float64) bool {
	return b.filtered > 0 && float64(b.filtered)/float64(b.total()) > ratio
}
