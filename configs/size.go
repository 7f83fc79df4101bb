package configs

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes.
type Size int64

// UnmarshalText reads a size such as "512MiB" or "2GB".
func (s *Size) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*s = 0
		return nil
	}
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 512MiB or 4GiB", text)
	}
	*s = Size(bytes)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }
