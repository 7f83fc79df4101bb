package doristest

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	maxBody    = 100 << 30
	maxTimeout = 259200 // seconds
	maxTerms   = 1000   // in a derived column, with the names that it uses written out
)

// A loadPlan is what the headers of a Stream Load ask for.
type loadPlan struct {
	batch          *batch
	maxFilterRatio float64

	compression          string
	separator, delimiter string
	skipLines            int
	trimQuotes           bool
	emptyIsNull          bool

	fields  int      // in a line
	sources []source // for each column of the table
}

// parseFormat returns the body's compression and the lines of its heading.
func parseFormat(h http.Header) (compression string, heading int, err error) {
	format := strings.ToLower(cmp.Or(h.Get("format"), "csv"))
	compression = strings.ToLower(h.Get("compress_type"))
	heading = slices.Index([]string{"csv", "csv_with_names", "csv_with_names_and_types"}, format)
	switch {
	case slices.Contains([]string{"json", "parquet", "orc", "arrow", "hive_text"}, format):
		err = invalidArgument(unsupported("the format %s", format))
	case slices.Contains([]string{"bz2", "lzo", "lzop", "lz4_block", "snappy_block"}, compression):
		err = invalidArgument(unsupported("the compression %s", compression))
	case heading < 0 || !slices.Contains([]string{"", "gz", "lz4", "deflate"}, compression):
		err = backendError{"DATA_FILE_TYPE_ERROR", fmt.Errorf("unknown data format, format=%s", h.Get("format"))}
	}
	return compression, heading, err
}

func (c *Cluster) planLoad(h http.Header, table *schema) (*loadPlan, error) {
	// Doris ignores headers that it does not know. It knows these.
	for name := range strings.FieldsSeq(`where partitions temporary_partitions enclose escape negative
		merge_type delete function_column.sequence_col hidden_columns partial_columns unique_key_update_mode
		jsonpaths json_root strip_outer_array read_json_by_line sql`) {
		if text := h.Get(name); text != "" && text != "false" {
			return nil, invalidArgument(unsupported("the header %s", name))
		}
	}

	var invalid error
	check := func(name string, valid bool) {
		if !valid && h.Get(name) != "" {
			invalid = invalidArgument(dorisErrorf("Invalid %s: %s", name, h.Get(name)))
		}
	}
	flag := func(name string) bool {
		text := strings.ToLower(h.Get(name))
		check(name, text == "true" || text == "false")
		return text == "true"
	}
	number := func(name string, least, most int) int {
		n, err := strconv.Atoi(h.Get(name))
		check(name, err == nil && least <= n && n <= most)
		return n
	}
	separator := func(name, fallback string) string {
		text, err := parseSeparator(h.Get(name))
		check(name, err == nil && text != "")
		return cmp.Or(text, fallback)
	}

	strict := flag("strict_mode")
	p := &loadPlan{
		batch:       c.newBatch(table, strict, !strict && c.version.major >= 4),
		separator:   separator("column_separator", "\t"),
		delimiter:   separator("line_delimiter", "\n"),
		trimQuotes:  flag("trim_double_quotes"),
		emptyIsNull: flag("empty_field_as_null"),
	}
	var heading int
	p.compression, heading, _ = parseFormat(h)
	p.skipLines = cmp.Or(heading, number("skip_lines", 0, 1<<31-1))
	number("timeout", 1, maxTimeout)
	check("timezone", isTimeZone(h.Get("timezone")))
	var err error
	p.maxFilterRatio, err = strconv.ParseFloat(h.Get("max_filter_ratio"), 64)
	check("max_filter_ratio", err == nil && p.maxFilterRatio >= 0 && p.maxFilterRatio <= 1)
	if invalid != nil {
		return nil, invalid
	}
	return p, p.mapColumns(h.Get("columns"))
}

// parseSeparator reads bytes written as \x01\x02, or text with \t and \n.
func parseSeparator(text string) (string, error) {
	if lower := strings.ToLower(text); strings.HasPrefix(lower, `\x`) {
		b, err := hex.DecodeString(strings.ReplaceAll(lower, `\x`, ""))
		return string(b), err
	}
	return strings.NewReplacer(`\t`, "\t", `\n`, "\n", `\\`, `\`).Replace(text), nil
}

// A mapping is an item of the columns header: the name of a field of the
// input, or a name and the expression that derives it.
type mapping struct {
	name string
	from *expr
}

func parseColumns(header string) ([]mapping, error) {
	if header == "" {
		return nil, nil
	}
	p := newParser(header)
	mappings := list(p, func() mapping {
		m := mapping{name: p.name()}
		if p.accept("=") {
			m.from = p.expr()
		}
		return m
	})
	p.expectEnd()
	return mappings, p.err
}

func (p *loadPlan) mapColumns(header string) error {
	table := p.batch.schema
	mappings, err := parseColumns(header)
	if err != nil {
		return fmt.Errorf("failed to parse the columns header: %w", err)
	}
	if !slices.ContainsFunc(mappings, func(m mapping) bool { return m.from == nil }) {
		if mappings != nil {
			return invalidArgument(unsupported("a columns header that names no input field"))
		}
		for _, c := range table.columns {
			mappings = append(mappings, mapping{name: c.name})
		}
	}

	// An expression sees every field, and the names derived to its left.
	known := map[string]source{}
	for _, m := range mappings {
		if m.from == nil {
			if _, ok := known[strings.ToLower(m.name)]; ok {
				return dorisErrorf("Duplicate column: %s", m.name)
			}
			known[strings.ToLower(m.name)] = source{operand: slot(stringType, p.fields)}
			p.fields++
		}
	}
	terms, termsOf := 0, map[string]int{}
	names := scope{&session{cluster: p.batch.cluster}, func(e *expr) (operand, error) {
		if terms++; e.kind != exprColumn {
			return operand{}, nil
		}
		if terms += termsOf[strings.ToLower(e.name)]; terms > maxTerms {
			return operand{}, invalidArgument(unsupported("a derived column of more than %d terms", maxTerms))
		}
		return known[strings.ToLower(e.name)].operand, nil
	}}
	for _, m := range mappings {
		if m.from == nil {
			continue
		}
		if at := table.find(m.name); at >= 0 && table.columns[at].typ == hllType &&
			(m.from.kind != exprCall || !slices.Contains([]string{"hll_hash", "hll_empty", "hll_from_base64"}, m.from.name)) {
			return errors.New(strings.ReplaceAll(
				"HLL column must use hll_hash function, like @=hll_hash(xxx) or @=hll_from_base64(xxx) or @=hll_empty()", "@", m.name))
		}
		terms = 0
		o, err := names.bind(m.from)
		if err != nil {
			return err
		}
		name := strings.ToLower(m.name)
		known[name], termsOf[name] = source{o, true}, terms
	}
	for _, c := range table.columns {
		p.sources = append(p.sources, known[strings.ToLower(c.name)])
	}
	return table.complete(p.sources)
}
