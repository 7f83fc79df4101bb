package doristest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// discards reports whether loads into a table are only counted.
func (c *Cluster) discards(table string) bool { return c.opts.Discard != nil && c.opts.Discard(table) }

// countLines checks only that the text has as many separators as its lines need.
func (p *loadPlan) countLines(text io.Reader) error {
	if len(p.separator) > 1 || len(p.delimiter) > 1 || p.json && (!p.byLine || p.outerArray) {
		return invalidArgument(unsupported("discarding a body that is not lines with one-byte separators"))
	}
	buffer, separator, delimiter := make([]byte, 256<<10), []byte(p.separator), []byte(p.delimiter)
	lines, separators, last := 0, 0, delimiter[0]
	for {
		n, err := text.Read(buffer)
		if n > 0 {
			lines, separators, last = lines+bytes.Count(buffer[:n], delimiter), separators+bytes.Count(buffer[:n], separator), buffer[n-1]
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return cancelled(err)
		}
	}
	if last != delimiter[0] {
		lines++
	}
	if !p.json && separators != lines*(len(p.fields)-1) {
		return backendError{"DATA_QUALITY_ERROR", fmt.Errorf("too many filtered rows: %d lines have %d fields in all, not %d each", lines, lines+separators, len(p.fields))}
	}
	p.batch.accepted = max(lines-p.skipLines, 0)
	return nil
}

// countRows moves past the rows of an INSERT, looking only at quotes,
// parentheses and commas, and returns how many there are and the values in each.
func (p *parser) countRows() (rows, width int) {
	text, at, depth, values := p.src, p.tok.start, 0, 0
	for ; at < len(text) && text[at] != ';'; at++ {
		switch text[at] {
		case '\'', '"':
			at = closingQuote(text, at)
		case '(':
			if depth++; depth == 1 {
				values = 1
			}
		case ',':
			if depth == 1 {
				values++
			}
		case ')':
			if depth--; depth != 0 {
				continue
			}
			if rows++; rows > 1 && values != width {
				p.fail(wrongValueCount())
			}
			width = values
		}
	}
	if depth != 0 || rows == 0 || at > len(text) {
		p.expected("whole rows")
		return 0, 0
	}
	p.tok.end = at
	p.next()
	return rows, width
}

// closingQuote returns where the string that opens at text[at] ends, or the
// length of the text. A doubled quote reads as two strings.
func closingQuote(text string, at int) int {
	for quote := text[at]; ; {
		n := strings.IndexByte(text[at+1:], quote)
		if n < 0 {
			return len(text)
		}
		at += 1 + n
		if backslashes := at - len(strings.TrimRight(text[:at], `\`)); backslashes%2 == 0 {
			return at
		}
	}
}
