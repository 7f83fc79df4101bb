package doristest

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/pierrec/lz4/v4"
)

const maxLine = 1 << 30

func cancelled(err error) error {
	return backendError{"CANCELLED", fmt.Errorf("failed to read or decompress the body: %w", err)}
}

// read turns the body into the rows of p.batch.
func (p *loadPlan) read(body io.Reader) error {
	text, err := decompress(body, p.compression)
	switch {
	case err != nil:
		return cancelled(err)
	case p.discard:
		err = p.countLines(text)
	case p.byLine:
		err = p.readLines(text)
	default:
		err = p.readDocument(text)
	}
	if err != nil {
		return err
	}
	// A decompressor may stop before it learns that the request broke off.
	if _, err := io.Copy(io.Discard, body); err != nil {
		return cancelled(err)
	}
	return nil
}

func (p *loadPlan) readLines(text io.Reader) error {
	add := p.addCSV
	if p.json {
		add = p.addJSON
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLine)
	lines.Split(splitAt([]byte(p.delimiter)))
	for n := 0; lines.Scan(); n++ {
		if lines.Err() != nil { // the line is only what came before the break
			break
		}
		line := lines.Text()
		if n == 0 {
			line = strings.TrimPrefix(line, "\ufeff")
		}
		if p.delimiter == "\n" {
			line = strings.TrimSuffix(line, "\r")
		}
		if n < p.skipLines || line == "" {
			continue
		}
		if err := add(line); err != nil {
			return backendError{"RUNTIME_ERROR", err}
		}
	}
	if err := lines.Err(); err != nil {
		return cancelled(err)
	}
	return nil
}

func decompress(body io.Reader, compression string) (io.Reader, error) {
	buffered := bufio.NewReader(body)
	if _, err := buffered.Peek(1); err == io.EOF {
		return buffered, nil
	} else if err != nil {
		return nil, err // a later read would give a plain EOF
	}
	switch compression {
	case "gz":
		return gzip.NewReader(buffered)
	case "deflate":
		return zlib.NewReader(buffered)
	case "lz4":
		return lz4.NewReader(buffered), nil
	}
	return buffered, nil
}

// splitAt splits at a delimiter. It remembers how far it has looked, so that a
// line of many megabytes is searched once.
func splitAt(delimiter []byte) bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		if at := bytes.Index(data[searched:], delimiter); at >= 0 {
			line, searched = data[:searched+at], 0
			return len(line) + len(delimiter), line, nil
		}
		if atEOF && len(data) > 0 {
			searched = 0
			return len(data), data, nil
		}
		searched = max(len(data)-len(delimiter)+1, 0)
		return 0, nil, nil
	}
}

func (p *loadPlan) addCSV(line string) error {
	if !utf8.ValidString(line) {
		p.batch.filter("Invalid file encoding: all CSV files must be UTF-8 encoded", line)
		return nil
	}
	if n := strings.Count(line, p.separator) + 1; n != len(p.fields) {
		p.batch.filter(fmt.Sprintf("Column count mismatch: expected %d, but found %d", len(p.fields), n), line)
		return nil
	}
	fields := make([]value, 0, len(p.fields))
	for field := range strings.SplitSeq(line, p.separator) {
		switch {
		case p.trimQuotes && len(field) > 1 && field[0] == '"' && field[len(field)-1] == '"':
			fields = append(fields, field[1:len(field)-1])
		case field == `\N` || field == "" && p.emptyIsNull:
			fields = append(fields, nil)
		default:
			fields = append(fields, field)
		}
	}
	return p.batch.add(p.sources, fields, line)
}
