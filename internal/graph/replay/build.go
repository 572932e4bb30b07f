package replay

import (
	"reflect"
	"runtime"
	"sync"

	"github.com/pkg/errors"
)

var building sync.Mutex

// Build runs build, which adds nodes to graphs, one goroutine at a time: Gorgonia counts some nodes in a global.
// Calls may nest, as they do when a layer starts another while it is being applied.
// Gorgonia reports some mistakes by panicking, and those become errors.
func Build(build func() error) (err error) {
	defer recoverTo(&err)
	if !building.TryLock() {
		if holding() {
			return build()
		}
		building.Lock()
	}
	return whileHolding(build)
}

// whileHolding marks, by being on its stack, the goroutine that holds the mutex.
//
//go:noinline
func whileHolding(build func() error) error {
	defer building.Unlock()
	return build()
}

func holding() bool {
	mark := reflect.ValueOf(whileHolding).Pointer()
	var callers [64]uintptr
	for skip, n := 0, len(callers); n == len(callers); skip += n {
		n = runtime.Callers(skip, callers[:])
		for _, caller := range callers[:n] {
			if f := runtime.FuncForPC(caller); f != nil && f.Entry() == mark {
				return true
			}
		}
	}
	return false
}

func recoverTo(err *error) {
	if cause := recover(); cause != nil {
		*err = errors.Errorf("gorgonia panicked: %v", cause)
	}
}
