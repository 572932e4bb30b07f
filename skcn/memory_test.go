package skcn_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/train"
)

// liveMiB collects twice, which also empties the pools of graphs that only predict.
func liveMiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// BenchmarkStepMemory reports the most that is in use between two steps of 128 augmented images, without the data.
func BenchmarkStepMemory(b *testing.B) {
	for _, side := range []int{32, 64} {
		for _, method := range []layerwise.Method{layerwise.Backprop, layerwise.Greedy} {
			b.Run(fmt.Sprint(side, "/", method), func(b *testing.B) {
				data := toy.Strokes(256, side, 1)
				before, most := liveMiB(), map[string]float64{}
				c := skcn.Config{Width: 32, Method: method, Augment: &nodes.Augment{Shift: 2}, Train: train.Config{Epochs: 1, BatchSize: 128}}
				c.Progress = func(p layerwise.Progress) { most[p.Stage] = max(most[p.Stage], liveMiB()-before) }
				for b.Loop() {
					_, err := skcn.Fit(b.Context(), data, c)
					testkit.Must(b, err)
				}
				for stage, size := range most {
					b.ReportMetric(size, "MiB/"+strings.ReplaceAll(stage, " ", "-"))
				}
			})
		}
	}
}
