package configs

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/doris-etl/doris-etl/internal/suggest"
)

const maxOffset = 10_000

// placeholder is {date}, {hour-1:%Y%m%d%H}, {date-6..date} or the like.
type placeholder struct {
	text     string
	unit     Unit
	from, to int
	isRange  bool
	format   string
}

var (
	// likePlaceholder takes in more than is valid, so that a slip is an error and not
	// text. A pattern's {a,b} and a JSON object are not like one.
	likePlaceholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\{\s*([A-Za-z_]+)[^{},'"]*\}`) })
	placeholderForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\{\s*(date|hour)\s*([-+]\s*\d+)?\s*(?:\.\.\s*(date|hour)\s*([-+]\s*\d+)?\s*)?(?::(.+))?\}$`)
	})
	formatCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[YymcdeHk]`) })
)

// cutPlaceholder returns the one that starts text, or nil.
func cutPlaceholder(text string) (*placeholder, error) {
	if !strings.HasPrefix(text, "{") {
		return nil, nil
	}
	like := likePlaceholder().FindStringSubmatch(text)
	if like == nil {
		return nil, nil
	}
	parts := placeholderForm().FindStringSubmatch(like[0])
	if parts == nil || parts[3] != "" && parts[3] != parts[1] {
		hint := ""
		if like[1] != "date" && like[1] != "hour" {
			hint = suggest.Hint(like[1], []string{"date", "hour"})
		}
		return nil, fmt.Errorf("%s is not a placeholder such as {date}, {hour}, {date-1}, {date:%%Y%%m%%d} or {date-6..date}%s", like[0], hint)
	}
	p := &placeholder{text: like[0], unit: Day, from: offset(parts[2]), to: offset(parts[4]), isRange: parts[3] != "", format: cmp.Or(parts[5], "%Y-%m-%d")}
	if parts[1] == "hour" {
		p.unit, p.format = Hour, cmp.Or(parts[5], "%H")
	}
	if !p.isRange {
		p.to = p.from
	}
	if err := p.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", p.text, err)
	}
	return p, nil
}

// offset reads a signed number or nothing. One that overflows stays out of range.
func offset(text string) int {
	n, _ := strconv.Atoi(strings.Join(strings.Fields(text), ""))
	return n
}

func (p *placeholder) check() error {
	has := func(a, b string) bool { return strings.Contains(p.format, a) || strings.Contains(p.format, b) }
	between := formatCode().ReplaceAllString(p.format, "")
	switch {
	case between == p.format || strings.ContainsFunc(between, func(r rune) bool { return r < ' ' || strings.ContainsRune("%*?[]`\\$", r) }):
		return errors.New("a format has the codes %Y %y %m %c %d %e %H %k and plain text, as in {date:%Y%m%d} or {date:%Y/%m/%d}")
	case p.from > p.to:
		return errors.New("the range ends before it starts")
	case p.from < -maxOffset || p.to > maxOffset:
		return fmt.Errorf("an offset is at most %d", maxOffset)
	case p.unit == Day && has("%H", "%k"):
		return errors.New("a date has no hour; write {hour:" + p.format + "}")
	case p.unit == Hour && (p.from != 0 || p.to != 0) && !has("%d", "%e"):
		return errors.New("another hour can be of another day, so put the date in its format, as in {hour-1:%Y-%m-%d/%H}")
	}
	return nil
}

func (p *placeholder) isNumber() bool {
	return strings.Trim(formatCode().ReplaceAllString(p.format, ""), "0123456789") == ""
}

// texts returns what the placeholder stands for in a period: one text, unless it is a range.
func (p *placeholder) texts(period Period) (texts []string) {
	if p.unit == Day && period.Unit == Hour {
		period = Period{Calendar{Day, period.Zone}, period.wall.Truncate(24 * time.Hour)}
	}
	for at := range period.Add(p.from).Through(period.Add(p.to)) {
		// Several days can be of one month.
		if text := format(at.wall, p.format); len(texts) == 0 || texts[len(texts)-1] != text {
			texts = append(texts, text)
		}
	}
	return texts
}
