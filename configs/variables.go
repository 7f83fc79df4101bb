package configs

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// variables are those of the environment that a job file has used, by name.
type variables map[string]string

var (
	variablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(:-[^{}]*)?\}`) })
	secretWords     = []string{"PASS", "PWD", "SECRET", "TOKEN", "KEY", "SALT", "CREDENTIAL"}
)

// cut reads what starts text, if that is ${NAME}, ${NAME:-default} or $${, which
// stands for ${. Otherwise the size is zero. Empty is as good as unset, since it
// would quietly make another path or filter, unless it is allowed.
func (v variables) cut(text string, mayBeEmpty bool) (value string, size int, err error) {
	switch {
	case strings.HasPrefix(text, "$${"):
		return "${", len("$${"), nil
	case !strings.HasPrefix(text, "${"):
		return "", 0, nil
	}
	match := variablePattern().FindStringSubmatch(text)
	if match == nil {
		return "", 0, errors.New("a variable is written ${NAME} or ${NAME:-default}, and a plain ${ as $${")
	}
	name, fallback := match[1], match[2]
	value, isSet := os.LookupEnv(name)
	switch {
	case value != "":
		v[name] = value
	case fallback != "":
		value = fallback[len(":-"):]
	case name == "date" || name == "hour":
		err = fmt.Errorf("the variable %s is not set; the period's is written {%[1]s}, without $", name)
	case !isSet:
		err = fmt.Errorf("the variable %s is not set", name)
	case !mayBeEmpty:
		err = fmt.Errorf("the variable %s is empty; if it may be, write ${%[1]s:-}", name)
	}
	return value, len(match[0]), err
}

// expand fills in the variables, and does not look at their values.
func (v variables) expand(text string, mayBeEmpty bool) (string, error) {
	var out strings.Builder
	for text != "" {
		value, size, err := v.cut(text, mayBeEmpty)
		if err != nil {
			return "", err
		} else if size == 0 {
			value, size = text[:1], 1
		}
		out.WriteString(value)
		text = text[size:]
	}
	return out.String(), nil
}

// masker puts their names in place of the values of the variables whose names say that they are secret.
func (v variables) masker() *strings.Replacer {
	var pairs []string
	longestFirst := func(a, b string) int { return len(v[b]) - len(v[a]) }
	for _, name := range slices.SortedFunc(maps.Keys(v), longestFirst) {
		if !slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(strings.ToUpper(name), word) }) {
			continue
		}
		quoted := fmt.Sprintf("%q", v[name])
		for _, form := range []string{escapeIn('\'', v[name]), escapeIn('"', v[name]), quoted[1 : len(quoted)-1], v[name]} {
			pairs = append(pairs, form, "${"+name+"}")
		}
	}
	return strings.NewReplacer(pairs...)
}
