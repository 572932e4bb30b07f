package dataset

import (
	"fmt"
	"testing"
)

// BenchmarkRead shows that ten times the rows take ten times the time and memory.
func BenchmarkRead(b *testing.B) {
	for _, format := range []struct{ name, header, row string }{
		{"csv", "y,a,b,town", "%d,%.4f,%.4f,town%d"},
		{"libsvm", "", "%d 1:%.4f 3:%.4f 4:%d"},
	} {
		for _, rows := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/rows=%d", format.name, rows), func(b *testing.B) {
				rng := newRand(1)
				content := generated(format.header, rows, func(i int) string {
					return fmt.Sprintf(format.row, i%3, rng.NormFloat64(), rng.NormFloat64(), i%5)
				})
				path := writeFile(b, content)
				b.SetBytes(int64(len(content)))
				b.ReportAllocs()
				for b.Loop() {
					mustReadPath(b, Read, path, Options{})
				}
			})
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	const rows, features = 60_000, 784
	set := &Set{X: newTensor(make([]float32, rows*features), rows, features), Targets: counting(rows)}
	for b.Loop() {
		equal(b, set.Validate(), nil)
	}
}
