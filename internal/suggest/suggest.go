// Package suggest finds what a misspelt name probably meant.
package suggest

import (
	"fmt"
	"strings"
)

// Hint returns "; did you mean X?" for the candidate nearest to name, or
// nothing if none is near. It is made to end an error message.
func Hint(name string, candidates []string) string {
	typed := []rune(strings.ToLower(name))
	best, limit := "", max(len(typed)/3, 1)
	for _, candidate := range candidates {
		if d := distance(typed, []rune(strings.ToLower(candidate)), limit); d <= limit {
			best, limit = candidate, d-1
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b. Past limit the result is only known to be so.
func distance(a, b []rune, limit int) int {
	const longest = 256 // keeps the table small
	if len(a) > longest || max(len(a)-len(b), len(b)-len(a)) > limit {
		return limit + 1
	}
	older, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range current {
		current[j] = j
	}
	for i := range a {
		older, previous, current = previous, current, older
		current[0] = i + 1
		for j := range b {
			cost := previous[j]
			if a[i] != b[j] {
				cost++
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				cost = min(cost, older[j-1]+1)
			}
			current[j+1] = min(cost, previous[j+1]+1, current[j]+1)
		}
	}
	return current[len(b)]
}
