//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// detect lists what this processor can run. AVX-512 has yet to pass its tests on a
// processor that has it, so only the tests ask for it, with untested.
func detect(untested bool) paths {
	p := plainPaths()
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return p
	}
	p = p.under(avx2F32, avx2F64)
	if untested && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		p = p.under(avx512F32, avx512F64)
	}
	return p
}
