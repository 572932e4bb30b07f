package dataset_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
)

// BenchmarkRead shows that ten times the rows take ten times the time and memory.
func BenchmarkRead(b *testing.B) {
	for _, format := range []struct{ name, header, row string }{
		{"csv", "y,a,b,town", "%d,%.4f,%.4f,town%d"},
		{"libsvm", "", "%d 1:%.4f 3:%.4f 4:%d"},
	} {
		for _, rows := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/rows=%d", format.name, rows), func(b *testing.B) {
				rng := rand.New(rand.NewPCG(1, 2))
				content := readtest.Table(format.header, rows, func(i int) string {
					return fmt.Sprintf(format.row, i%3, rng.NormFloat64(), rng.NormFloat64(), i%5)
				})
				path := readtest.File(b, content)
				b.SetBytes(int64(len(content)))
				b.ReportAllocs()
				for b.Loop() {
					readtest.ReadPath(b, dataset.Read, path, dataset.Options{})
				}
			})
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	const rows, features = 60_000, 784
	set := &dataset.Set{X: dense.Of(make([]float32, rows*features), rows, features), Targets: counting(rows)}
	for b.Loop() {
		testkit.Equal(b, set.Validate(), nil)
	}
}
