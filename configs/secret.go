package configs

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Secret is text that does not show when it is printed or logged.
type Secret string

const hidden = "[hidden]"

// Format implements [fmt.Formatter].
func (Secret) Format(f fmt.State, _ rune) { fmt.Fprint(f, hidden) }

// MarshalText implements [encoding.TextMarshaler].
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

func (d *Doris) password() (string, error) {
	if d.PasswordFile == "" {
		return string(d.Password), nil
	}
	content, err := readText(d.PasswordFile)
	if err != nil {
		return "", invalidf("reading the password file: %w", err)
	}
	return strings.TrimRight(string(content), "\r\n"), nil
}

// readText reads a file as UTF-8, or as its byte order mark says.
func readText(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	return content, err
}
