package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/internal/column"
)

// FolderValues returns the values, in order, that key=value folders give a column.
type FolderValues func(name string) []string

// CheckSpelling refuses to compare a folder's value with quoted text if the answer
// hangs on how the two are spelt. As text, 20260228 comes after '2026-03-01', and
// 10 before '9'.
func (f *Filter) CheckSpelling(values FolderValues) error {
	if f == nil {
		return nil
	}
	return newSpellChecker(values).check(f.condition)
}

// CheckSpelling is like [Filter.CheckSpelling].
func (c *Columns) CheckSpelling(values FolderValues) (err error) {
	checker := newSpellChecker(values)
	for _, it := range c.items {
		err = cmp.Or(err, checker.check(it.value))
	}
	return err
}

// spelling is a text of digits and separators, with what it may stand for.
type spelling struct {
	text string
	// digits sort as times do, also where those are cut short, as 2026-03 is.
	digits           string
	isTime, isNumber bool  // never both
	number           int64 // or the time, in microseconds
}

func readSpelling(text string) (s spelling, ok bool) {
	s = spelling{text: text}
	if _, micros, isTime := parseTime([]byte(text), microDigits, &column.Clock{Zone: time.UTC}); isTime {
		s.isTime, s.number = true, micros
		text = time.UnixMicro(micros).UTC().Format("20060102150405.000000")
	} else if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		s.isNumber, s.number = true, number
	} else if countDigits([]byte(text)) != len("2006") || strings.Trim(text, "0123456789-/: T") != "" {
		return s, false
	}
	digits := slices.DeleteFunc([]byte(text), func(c byte) bool { return c < '0' || c > '9' })
	s.digits = strings.TrimRight(string(digits), "0")
	return s, true
}

func (s spelling) compare(other spelling) int {
	if s.isNumber && other.isNumber {
		return cmp.Compare(s.number, other.number)
	}
	return strings.Compare(s.digits, other.digits)
}

// core is the same for spellings that compare as equal.
func (s spelling) core() string { return strings.TrimLeft(s.digits, "0") }

type spellChecker struct {
	values  FolderValues
	columns map[string]*spellings
}

// spellings are those of one column.
type spellings struct {
	all    []spelling
	byCore map[string][]spelling
}

func newSpellChecker(values FolderValues) spellChecker {
	return spellChecker{values, map[string]*spellings{}}
}

func (c spellChecker) of(name string) *spellings {
	if c.columns[name] == nil {
		known := &spellings{byCore: map[string][]spelling{}}
		for _, value := range c.values(name) {
			if s, ok := readSpelling(value); ok {
				known.all, known.byCore[s.core()] = append(known.all, s), append(known.byCore[s.core()], s)
			}
		}
		c.columns[name] = known
	}
	return c.columns[name]
}

func (c spellChecker) check(s *syntax) (err error) {
	for i, arg := range s.args {
		if err = c.check(arg); err == nil && i > 0 {
			err = c.checkOperand(s, i)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkOperand looks at how a call compares its first argument with another, if it does.
func (c spellChecker) checkOperand(call *syntax, i int) error {
	x, y := call.args[0], call.args[i]
	switch f := call.function; {
	case f == "=", f == "!=", f == "<=>", f == "IN", f == "nullif", f == "CASE OF" && i%2 == 1 && i < len(call.args)-1:
		return cmp.Or(c.checkPair(x, y, 0), c.checkPair(y, x, 0))
	case f == "<", f == ">=", f == "BETWEEN" && i == 1:
		return cmp.Or(c.checkPair(x, y, -1), c.checkPair(y, x, +1))
	case f == ">", f == "<=", f == "BETWEEN":
		return cmp.Or(c.checkPair(x, y, +1), c.checkPair(y, x, -1))
	}
	return nil
}

// checkPair looks at the test of whether a column is below (-1), at (0) or above a text.
func (c spellChecker) checkPair(x, text *syntax, side int) error {
	if len(x.path) != 1 || text.function != "TEXT" {
		return nil
	}
	written, ok := readSpelling(text.literal)
	if !ok {
		return nil
	}
	values := c.of(x.path[0]).all
	if side == 0 {
		values = c.of(x.path[0]).byCore[written.core()]
		if written.isNumber && slices.Contains(values, written) {
			return nil // shop = '007' names a folder, also beside shop=7
		}
	}
	for _, value := range values {
		if (strings.Compare(value.text, written.text) == side) != (value.compare(written) == side) {
			return text.errorf("%s is compared as text, so the answer for the folder %s=%s hangs on their spelling; "+
				"spell it as the folders do%s. If text is meant, write cast(%s AS STRING)",
				text.name(), x.path[0], value.text, typedRemedy(value, written), x.name())
		}
	}
	return nil
}

// typedRemedy offers a literal whose type would have both read as what they stand for.
func typedRemedy(value, written spelling) string {
	switch {
	case value.isNumber && written.isNumber:
		return fmt.Sprintf(", or write %d without quotes", written.number)
	case !value.isTime || !written.isTime:
		return ""
	case written.number%column.MicrosPerDay == 0:
		return fmt.Sprintf(", or write DATE '%s'", written.text)
	}
	return fmt.Sprintf(", or write TIMESTAMP '%s'", written.text)
}
