package offheap

import "golang.org/x/sys/unix"

// preferHugePages saves a page fault for every 4 KiB. It is only advice, so its failure does not matter.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
