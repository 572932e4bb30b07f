//go:build !purego

package simd

// detect lists what this processor can run. Every arm64 has NEON.
func detect() paths { return plainPaths().under(neonF32, neonF64) }
