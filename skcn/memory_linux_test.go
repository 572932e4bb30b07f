package skcn_test

import (
	"math/rand/v2"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/train"
)

// BenchmarkPaperSizedStep trains an RFF-SKCN of three blocks and 2000 features for one step on
// 128 colour images of 32×32. Starting the layers and scoring the result are included.
func BenchmarkPaperSizedStep(b *testing.B) {
	const rows = 128
	rng, pixels, labels := rand.New(rand.NewPCG(1, 0)), make([]float32, rows*3*32*32), make([]int, rows)
	for i := range pixels {
		pixels[i], labels[i%rows] = rng.Float32(), i%10
	}
	data := &dataset.Set{X: dense.Of(pixels, rows, 3, 32, 32), Labels: labels}
	for b.Loop() {
		_, err := skcn.Fit(b.Context(), data, skcn.Config{Form: skcn.RFF, Centers: 2000, Channels: []int{64, 64, 64}, Train: train.Config{Epochs: 1, BatchSize: rows}})
		testkit.Must(b, err)
	}
	testkit.ReportPeakMemory(b)
}
