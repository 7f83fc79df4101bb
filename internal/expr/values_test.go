package expr

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

var inlineColumn = regexp.MustCompile(`\{(\S+) ([^}]*)\}`)

// TestValues runs testdata/*.txt. Each line is an expression, =>, and one of:
//
//	TYPE value
//	refused: part of the error, before any row is read
//	failed: part of the error for the row
//
// In the expression, {TYPE value} is a column, and they are named c0, c1 and so on.
// The zone is New York's. The results were worked out from Doris's source.
func TestValues(t *testing.T) {
	zone := must(time.LoadLocation("America/New_York"))
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		for i, line := range strings.Split(string(must(os.ReadFile(path))), "\n") {
			expression, want, ok := strings.Cut(strings.TrimSuffix(line, "\r"), " => ")
			if !ok {
				continue
			}
			var input table
			source := inlineColumn.ReplaceAllStringFunc(strings.TrimSpace(expression), func(text string) string {
				match, name := inlineColumn.FindStringSubmatch(text), fmt.Sprint("c", len(input.names))
				input = input.with(name+" "+match[1], match[2])
				return name
			})
			for _, coded := range []bool{false, true} {
				got := valueOf(t, input, source, zone, coded)
				kind, part, _ := strings.Cut(want, ": ")
				sameError := (kind == "refused" || kind == "failed") && strings.HasPrefix(got, kind) && strings.Contains(got, part)
				if got != want && !sameError {
					t.Errorf("%s:%d: %s\n got %s\nwant %s", path, i+1, expression, got, want)
					break
				}
			}
		}
	}
}

func valueOf(t *testing.T, input table, source string, zone *time.Location, coded bool) string {
	plan, err := input.plan("x="+source, "", Options{Zone: zone})
	if err != nil {
		return "refused: " + err.Error()
	}
	lines, err := evaluate(t, plan.OnRows(nil), input.rows([]uint32{0}, func(int) bool { return coded }))
	if err != nil {
		return "failed: " + err.Error()
	}
	if plan.Grouped() { // the type of the result, and the value that goes into it
		return fmt.Sprintf("%s of %s", plan.Outputs[0].Type, lines[0])
	}
	return strings.TrimSuffix(fmt.Sprintf("%s %s", plan.Outputs[0].Type, lines[0]), " ")
}
