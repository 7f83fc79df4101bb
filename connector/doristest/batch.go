package doristest

import (
	"fmt"
	"hash/crc32"
	"strings"
	"time"
)

// maxErrorLines is how many filtered rows the error log describes.
const maxErrorLines = 50

// A digest identifies a table and a set of rows, in any order. Zero is none.
type digest uint64

func digestOf(data []byte) digest { return 1 + digest(crc32.ChecksumIEEE(data)) }

// A batch gathers the rows of one load, by either transport, and filters out
// those that do not fit the table.
type batch struct {
	cluster *Cluster
	schema  *schema
	strict  bool // filter a row with an unreadable value, rather than store NULL
	cutText bool // cut long text, rather than filter the row

	rows      [][]value // until they are staged
	untouched []bool    // the columns that a partial update leaves alone
	numbered  bool      // AUTO_INCREMENT has given a value
	now       time.Time
	digest    digest
	accepted  int
	filtered  int
	errorLog  []string
	key       []byte // scratch
}

func (c *Cluster) newBatch(t *table, strict, cutText bool) *batch {
	return &batch{cluster: c, schema: t.schema, strict: strict, cutText: cutText, now: c.currentTimestamp(), digest: digestOf([]byte(t.name))}
}

// A source supplies one column of the table.
type source struct {
	operand
	derived bool // by an expression of a Stream Load, which strict mode does not cover
	stamped bool // with the time of the load, which a retry need not repeat
}

// complete checks the sources, one to a column, and fills gaps with defaults.
func (b *batch) complete(sources []source, partial bool) error {
	if partial {
		b.untouched = make([]bool, len(sources))
	}
	for i, c := range b.schema.columns {
		if partial {
			b.untouched[i] = sources[i].eval == nil
		}
		switch from := sources[i]; {
		case from.eval == nil && partial && i < b.schema.keys:
			return dorisErrorf("Partial update should include all key columns, missing: %s", c.name)
		case from.eval == nil && c.stamp != "":
			sources[i] = source{operand: constant(c.typ, b.now.Truncate(c.typ.tick())), stamped: true}
		case from.eval == nil && c.fallback == nil && !c.nullable && !c.numbered:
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
	b.key = b.key[:0]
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
		if !from.stamped {
			b.key = appendKey(b.key, row[i:i+1])
		}
	}
	b.rows = append(b.rows, row)
	b.accepted++
	b.digest += digestOf(b.key)
	return nil
}

// fit returns the value to store in a column, or the reason to filter the row.
func (b *batch) fit(c *column, v value, from source) (stored value, reason string) {
	log := &b.cluster.violations
	stored, exact := c.typ.convert(v, from.typ)
	switch unreadable := stored == nil && v != nil; {
	case unreadable && b.strict && !from.derived:
		return nil, fmt.Sprintf("column(%s) value is incorrect while strict mode is true, src value is %s", c.name, from.typ.format(v))
	case stored == nil && !c.nullable && !c.numbered:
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

func (b *batch) total() int { return b.accepted + b.filtered }

func (b *batch) filteredOver(ratio float64) bool {
	return b.filtered > 0 && float64(b.filtered)/float64(b.total()) > ratio
}
