package memory

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// DefaultLimit returns half of the container's memory or, without a container
// limit, of the machine's. The rest is for the page cache and for neighbours.
var DefaultLimit = sync.OnceValue(func() int64 {
	available := uint64(2 << 30) // where the system does not say
	if total, err := memlimit.FromSystem(); err == nil {
		available = total
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		available = min(available, limit)
	}
	return int64(available / 2)
})
