package tabular_test

import (
	"fmt"
	"testing"

	"github.com/mercer/mercer/internal/dev/cores"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/tabular"
)

func BenchmarkFit(b *testing.B) {
	data := toy.Waves(5000, 20, 1)
	for b.Loop() {
		_, err := tabular.Fit(b.Context(), data, tabular.Config{})
		testkit.Must(b, err)
	}
}

// BenchmarkCores estimates how that fit, and a larger one, would scale.
func BenchmarkCores(b *testing.B) {
	for _, rows := range []int{5000, 50000} {
		b.Run(fmt.Sprint("table-", rows), func(b *testing.B) {
			data := toy.Waves(rows, 20, 1)
			cores.Benchmark(b, func() {
				_, err := tabular.Fit(b.Context(), data, tabular.Config{})
				testkit.Must(b, err)
			})
		})
	}
}

func BenchmarkPredictOneRow(b *testing.B) {
	for _, rows := range []int{2500, 9000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			m, err := tabular.Fit(b.Context(), toy.Waves(rows, 20, 1), tabular.Config{})
			testkit.Must(b, err)
			row := toy.Waves(1, 20, 2).X
			for b.Loop() {
				_, err := m.Predict(b.Context(), row)
				testkit.Must(b, err)
			}
		})
	}
}
