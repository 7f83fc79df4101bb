package doristest

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxDocument bounds a JSON body that is not read by line.
const maxDocument = 100 << 20

// readDocument reads a body that is one JSON value.
func (p *loadPlan) readDocument(body io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(body, maxDocument+1))
	switch {
	case err != nil:
		return cancelled(err)
	case len(data) > maxDocument:
		return unsupported("a JSON document over %d bytes", maxDocument)
	case len(data) == 0:
		return nil
	case !json.Valid(data) && json.NewDecoder(bytes.NewReader(data)).Decode(new(json.RawMessage)) == nil:
		return invalidArgument(hazard("this JSON body is read as one document, and what follows the first value is lost: send read_json_by_line"))
	}
	return p.addJSON(string(data))
}

// addJSON adds one object or, with strip_outer_array, an array of them.
func (p *loadPlan) addJSON(text string) error {
	objects := make([]map[string]json.RawMessage, 1)
	var into any = &objects[0]
	if p.outerArray {
		into = &objects
	}
	if !utf8.ValidString(text) || json.Unmarshal([]byte(text), into) != nil {
		p.batch.filter("Parse json data for JsonDoc failed", text)
		return nil
	}
	for _, object := range objects {
		fields, missing := make([]value, len(p.fields)), ""
		for i, name := range p.fields {
			raw, ok := object[name]
			if delete(object, name); ok {
				fields[i] = jsonField(raw)
			} else if at := p.batch.schema.find(name); at >= 0 {
				missing, fields[i] = name, p.batch.schema.columns[at].defaultText()
			} else {
				missing = name
			}
		}
		if missing != "" && len(object) > 0 {
			p.batch.cluster.violations.addf("a JSON row lacks the key %q, and its key %q is ignored", missing, slices.Min(slices.Collect(maps.Keys(object))))
		}
		if err := p.batch.add(p.sources, fields, text); err != nil {
			return err
		}
	}
	return nil
}

// jsonField returns a value as the text that a CSV file would have.
func jsonField(raw json.RawMessage) value {
	switch text := string(raw); {
	case text == "null":
		return nil
	case text == "true":
		return "1"
	case text == "false":
		return "0"
	case strings.HasPrefix(text, `"`) && json.Unmarshal(raw, &text) == nil:
		return text
	default:
		return text
	}
}
