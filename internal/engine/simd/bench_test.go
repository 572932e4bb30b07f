package simd

import (
	"fmt"
	"testing"
)

// BenchmarkProduct shows one core's speed on pieces of the sizes that the driver uses, beside its peak.
func BenchmarkProduct(b *testing.B) {
	r := For[float32]()
	report := func(b *testing.B, multiplyAdds int) {
		b.ReportMetric(2*float64(multiplyAdds)*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
	}
	b.Run("peak", func(b *testing.B) {
		var n int
		for b.Loop() {
			n = r.Spin(1 << 16)
		}
		report(b, n)
	})
	for _, size := range [][3]int{{96, 64, 784}, {96, 128, 16}, {96, 128, 64}, {96, 784, 64}, {32, 128, 96}} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			matrix := func(rows, cols int) Matrix[float32] { return Dense(make([]float32, rows*cols), rows, cols) }
			c, left, right := matrix(size[0], size[1]), matrix(size[0], size[2]), matrix(size[2], size[1])
			for i := range right.Data {
				right.Data[i] = 1
			}
			for i := range left.Data {
				left.Data[i] = 1
			}
			for b.Loop() {
				r.Product(c, left.N(), right, false)
			}
			report(b, size[0]*size[1]*size[2])
		})
	}
}
