package configs

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
)

var (
	variableForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(:-[^{}]*)?\}`) })
	secretName   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(PASSWORD|PASSWD|_PASS|_PWD|SECRET|TOKEN|SALT|(API|ACCESS|SECRET|PRIVATE)_?KEY)$`)
	})
)

// cutVariable reads what starts text, if that is ${NAME}, ${NAME:-default} or $${,
// which stands for ${. Otherwise the size is zero.
//
// Every setting but a password is shown and recorded, so a secret's variable is
// refused there. So is an empty one, which would quietly make another path or filter.
func cutVariable(text string, inPassword bool) (value string, size int, err error) {
	switch {
	case strings.HasPrefix(text, "$${"):
		return "${", len("$${"), nil
	case !strings.HasPrefix(text, "${"):
		return "", 0, nil
	}
	match := variableForm().FindStringSubmatch(text)
	if match == nil {
		return "", 0, errors.New("a variable is written ${NAME} or ${NAME:-default}, and a plain ${ as $${")
	}
	name, fallback := match[1], match[2]
	value, isSet := os.LookupEnv(name)
	switch {
	case !inPassword && secretName().MatchString(name):
		return "", 0, fmt.Errorf("%s is named like a secret, and every setting but doris.password is shown in plans, logs or the ledger; if it is none, rename it", name)
	case value != "":
	case fallback != "":
		value = fallback[len(":-"):]
	case name == "date" || name == "hour":
		err = fmt.Errorf("the variable %s is not set; the period's is written {%[1]s}, without $", name)
	case !isSet:
		err = fmt.Errorf("the variable %s is not set", name)
	case !inPassword:
		err = fmt.Errorf("the variable %s is empty; if it may be, write ${%[1]s:-}", name)
	}
	return value, len(match[0]), err
}

// expandVariables fills them in, and does not look at their values.
func expandVariables(text string, inPassword bool) (string, error) {
	var out strings.Builder
	for text != "" {
		value, size, err := cutVariable(text, inPassword)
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
