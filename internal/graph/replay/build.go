package replay

import (
	"sync"

	"github.com/pkg/errors"
)

var building sync.Mutex

// Build is [Recover] for one goroutine at a time, since Gorgonia counts some of its own ops in a global. Calls must not nest.
func Build(build func() error) error {
	building.Lock()
	defer building.Unlock()
	return Recover(build)
}

// Recover runs build, which adds nodes to graphs. Gorgonia reports some mistakes by panicking, and those become errors.
func Recover(build func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Errorf("gorgonia panicked: %v", cause)
		}
	}()
	return build()
}
