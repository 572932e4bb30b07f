package program

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/term"
)

// A slot holds a term's elements, from the step that writes it to the last that reads it.
type slot struct {
	raw     []byte
	size    int // in bytes, or 0 if the memory is not the program's
	lastUse int
}

func slotFor(t *term.Term) *slot { return &slot{size: t.Size() * int(t.Dtype().Size())} }

// allocate gives each slot memory. It prefers that which was freed last, and so is likely to be in the cache.
func allocate(steps []*step) {
	var free [][]byte // the latest first
	for now, s := range steps {
		for i, written := range s.writes {
			if written == nil {
				continue
			}
			if at := slices.IndexFunc(free, func(raw []byte) bool { return written.size <= cap(raw) && cap(raw) <= 4*written.size }); at >= 0 {
				written.raw = free[at][:written.size]
				free = slices.Delete(free, at, at+1)
			} else {
				written.raw = dense.Bytes(written.size)
			}
			s.out[i] = written.raw[:written.size:written.size]
		}
		for _, read := range s.reads {
			if read != nil && read.size > 0 && read.lastUse == now {
				free, read.lastUse = slices.Insert(free, 0, read.raw), -1
			}
		}
	}
}
