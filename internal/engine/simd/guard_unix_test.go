//go:build unix

package simd

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

// guarded returns n elements that end where an unreadable page begins.
func guarded[T Float](t *rapid.T, n int) []T {
	page := os.Getpagesize()
	usable := (n*Size[T]()/page + 1) * page
	memory, err := unix.Mmap(-1, 0, usable+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		t.Cleanup(func() { _ = unix.Munmap(memory) })
		err = unix.Mprotect(memory[usable:], unix.PROT_NONE)
	}
	if err != nil {
		t.Fatal(err)
	}
	all := unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), usable/Size[T]())
	return all[len(all)-n:]
}
