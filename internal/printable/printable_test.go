package printable

import "testing"

func TestEscapesAndWidths(t *testing.T) {
	for _, c := range []struct {
		text, want string
		width      int
	}{
		{`it's "a" \ b`, `it's "a" \ b`, 12},
		{"北京，Ａ", "北京，Ａ", 8},
		{"e\u0301か\u3099", "e\u0301か\u3099", 3},
		{"\x1b]0;x\a\r\n\t\x7f", `\x1b]0;x\a\r\n\t\x7f`, 20},
		{"\u009b\u202e\u2028", `\u009b\u202e\u2028`, 18},
		{"\x9b\uFFFD", "\\x9b\uFFFD", 5},
	} {
		if got := String(c.text); got != c.want || Width(got) != c.width {
			t.Errorf("%q became %q of width %d, want %q of width %d", c.text, got, Width(got), c.want, c.width)
		}
	}
	if got := Lines("a\n\tb\r\x1b"); got != "a\n\tb\\r\\x1b" {
		t.Errorf("Lines gave %q", got)
	}
}
