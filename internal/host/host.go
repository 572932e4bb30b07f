// Package host tells how much memory a run may take here, and spells such sizes.
package host

import (
	"fmt"
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Budget returns the bytes that a Memory of 0 stands for: half of the machine's, which others share,
// or three quarters of a container's limit if that is less.
var Budget = sync.OnceValue(func() int64 { return budget(memlimit.FromSystem, memlimit.FromCgroup) })

func budget(machine, container memlimit.Provider) int64 {
	const unknown = 7 << 30
	total, err := machine()
	if err != nil {
		total = unknown
	}
	if limit, err := container(); err == nil {
		return int64(min(total/2, limit/4*3))
	}
	return int64(total / 2)
}

// GiB spells a number of bytes, rounded up.
func GiB(bytes float64) string { return fmt.Sprintf("%.2f GiB", math.Ceil(100*bytes/(1<<30))/100) }
