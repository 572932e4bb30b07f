//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// detect lists what this processor can run. GODEBUG=cpu.avx512f=off holds it to AVX2.
func detect() paths {
	p := plainPaths()
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return p
	}
	p = p.under(avx2F32, avx2F64)
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		p = p.under(avx512F32, avx512F64)
	}
	return p
}
