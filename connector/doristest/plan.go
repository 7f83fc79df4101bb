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
	"time"
)

const (
	maxTimeout = 259200 // seconds
	maxTerms   = 1000   // in a derived column, with the names that it uses written out
)

// A loadPlan is what the headers of a Stream Load ask for.
type loadPlan struct {
	timeout         time.Duration
	partitions      partitionNames
	strict, partial bool
	maxFilterRatio  float64
	columns         string

	compression              string
	json, byLine, outerArray bool
	separator, delimiter     string
	skipLines                int
	trimQuotes, emptyIsNull  bool

	// These are set by bind.
	batch   *batch
	discard bool
	fields  []string // of the input
	sources []source // for each column of the table
}

func (p *loadPlan) parseFormat(h http.Header, v version) error {
	format := strings.ToLower(cmp.Or(h.Get("format"), "csv"))
	p.compression, p.json = strings.ToLower(h.Get("compress_type")), format == "json"
	p.skipLines = slices.Index([]string{"csv", "csv_with_names", "csv_with_names_and_types"}, format)
	switch {
	case slices.Contains([]string{"parquet", "orc", "arrow", "hive_text"}, format):
		return invalidArgument(unsupported("the format %s", format))
	case slices.Contains([]string{"bz2", "lzo", "lzop", "lz4_block", "snappy_block"}, p.compression):
		return invalidArgument(unsupported("the compression %s", p.compression))
	case p.json: // which is read as it comes if its compression is unknown
		if p.skipLines = 0; v < v3_0_5 {
			p.compression = ""
		}
	case p.skipLines < 0 || !slices.Contains([]string{"", "gz", "lz4", "deflate"}, p.compression):
		return backendError{"DATA_FILE_TYPE_ERROR", fmt.Errorf("unknown data format, format=%s", h.Get("format"))}
	}
	return nil
}

func parseHeaders(h http.Header, v version) (*loadPlan, error) {
	// Doris ignores headers that it does not know. It knows these.
	for name := range strings.FieldsSeq(`where enclose escape negative merge_type delete function_column.sequence_col
		hidden_columns unique_key_update_mode jsonpaths json_root sql`) {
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

	p := &loadPlan{
		timeout:     time.Duration(cmp.Or(number("timeout", 1, maxTimeout), maxTimeout)) * time.Second,
		partitions:  partitionNames{names: splitList(h.Get("partitions"))},
		strict:      flag("strict_mode"),
		partial:     flag("partial_columns"),
		columns:     h.Get("columns"),
		byLine:      flag("read_json_by_line"),
		outerArray:  flag("strip_outer_array"),
		separator:   separator("column_separator", "\t"),
		delimiter:   separator("line_delimiter", "\n"),
		trimQuotes:  flag("trim_double_quotes"),
		emptyIsNull: flag("empty_field_as_null"),
	}
	if err := p.parseFormat(h, v); err != nil {
		return nil, err
	}
	p.byLine = p.byLine || !p.json || v >= v4_0 && h.Get("read_json_by_line") == "" && !p.outerArray
	p.skipLines = cmp.Or(p.skipLines, number("skip_lines", 0, 1<<31-1))
	check("timezone", isTimeZone(h.Get("timezone")))
	var err error
	p.maxFilterRatio, err = strconv.ParseFloat(h.Get("max_filter_ratio"), 64)
	check("max_filter_ratio", err == nil && p.maxFilterRatio >= 0 && p.maxFilterRatio <= 1)
	if names := splitList(h.Get("temporary_partitions")); names != nil {
		if p.partitions.names != nil {
			return nil, invalidArgument(dorisErrorf("Can not specify both partitions and temporary partitions"))
		}
		p.partitions = partitionNames{names, true}
	}
	return p, invalid
}

func splitList(text string) (items []string) {
	if text == "" {
		return nil
	}
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, strings.TrimSpace(item))
	}
	return items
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

// bind fits the plan to a table.
func (p *loadPlan) bind(c *Cluster, table *table) error {
	p.batch, p.discard = c.newBatch(table, p.strict, !p.strict && c.version >= v4_0), c.discards(table.name)
	if p.partial && !table.mergeOnWrite {
		return dorisErrorf("Only unique key merge on write support partial update")
	}
	mappings, err := parseColumns(p.columns)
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
			known[strings.ToLower(m.name)] = source{operand: slot(stringType, len(p.fields))}
			p.fields = append(p.fields, m.name)
		}
	}
	terms, termsOf := 0, map[string]int{}
	names := scope{&session{cluster: c}, func(e *expr) (operand, error) {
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
		makesHLL := m.from.kind == exprCall &&
			(m.from.name == "hll_hash" || m.from.name == "hll_empty" || m.from.name == "hll_from_base64" && c.version >= v2_1_5)
		if at := table.find(m.name); at >= 0 && table.columns[at].typ == hllType && !makesHLL {
			return errors.New(strings.ReplaceAll(
				"HLL column must use hll_hash function, like @=hll_hash(xxx) or @=hll_from_base64(xxx) or @=hll_empty()", "@", m.name))
		}
		terms = 0
		o, err := names.bind(m.from)
		if err != nil {
			return err
		}
		name := strings.ToLower(m.name)
		known[name], termsOf[name] = source{operand: o, derived: true}, terms
	}
	for _, c := range table.columns {
		p.sources = append(p.sources, known[strings.ToLower(c.name)])
	}
	return p.batch.complete(p.sources, p.partial)
}
