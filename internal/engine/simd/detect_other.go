//go:build purego || !(amd64 || arm64)

package simd

func detect() paths { return plainPaths() }
