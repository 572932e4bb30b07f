package host

import (
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestTheBudgetFollowsTheMachineAndItsContainer(t *testing.T) {
	none := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	for want, limits := range map[int64][2]memlimit.Provider{
		32 << 30:   {memlimit.Limit(64 << 30), none},
		384 << 20:  {memlimit.Limit(64 << 30), memlimit.Limit(512 << 20)},
		1 << 30:    {memlimit.Limit(2 << 30), memlimit.Limit(1 << 62)},
		3584 << 20: {none, none},
	} {
		if got := budget(limits[0], limits[1]); got != want {
			t.Errorf("got %d bytes, want %d", got, want)
		}
	}
}
