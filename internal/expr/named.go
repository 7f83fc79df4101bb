package expr

import (
	"slices"
	"strings"
)

// NamesDictionary reports whether some columns or conditions name a dictionary, in dict_id
// or numbered_by. It needs no input. What cannot be parsed names none.
func NamesDictionary(name, columns string, conditions ...string) bool {
	var names func(*syntax) bool
	names = func(s *syntax) bool {
		isCall := (s.function == "dict_id" || s.function == "numbered_by") && len(s.args) > 0
		return isCall && strings.EqualFold(s.args[0].literal, name) || slices.ContainsFunc(s.args, names)
	}
	if filter, _ := ParseFilter(conditions...); filter != nil && names(filter.condition) {
		return true
	}
	parsed, err := Parse(columns)
	return err == nil && slices.ContainsFunc(parsed.items, func(it item) bool { return names(it.value) })
}
