package suggest

import "testing"

func TestHint(t *testing.T) {
	columns := []string{"dt", "page", "user_id", "user_ip", "Device"}
	for typed, want := range map[string]string{
		"userid":  `; did you mean "user_id"?`,
		"usre_ip": `; did you mean "user_ip"?`,
		"pgae":    `; did you mean "page"?`,
		"devices": `; did you mean "Device"?`,
		"country": "",
		"":        "",
	} {
		if got := Hint(typed, columns); got != want {
			t.Errorf("Hint(%q) = %q, want %q", typed, got, want)
		}
	}
}
