package dictionary

import (
	"strings"
	"testing"
)

func TestTableComparesEveryByte(t *testing.T) {
	for length := range 42 {
		plain := strings.Repeat("a", length)
		keys, want := []string{plain, plain + "a"}, []uint32{0, 1}
		for at := range length {
			keys, want = append(keys, plain[:at]+"b"+plain[at+1:]), append(want, uint32(len(want)))
		}
		var table table
		table.load(nil)
		table.spread = 0 // all keys have one fingerprint
		mustEqual(t, "added", table.add(texts(keys...)), want)
		mustEqual(t, "found", table.find(texts(append(keys, plain+"c")...)), append(want, absent))
	}
}
