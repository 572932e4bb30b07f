package nodes

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// unstarted returns the kernels of the layers that Start has yet to fill.
func unstarted(layer Layer) (kernels []*kernel.Kernel) {
	for inner := range Walk(layer) {
		d := Describe(inner)
		for _, name := range []string{"centers", "filters", "omega"} {
			if t := d.Tensors[name]; t != nil && *t == nil && d.Kernels["kernel"] != nil {
				kernels = append(kernels, d.Kernels["kernel"])
			}
		}
	}
	return kernels
}

// checkBandwidths refuses any of some kernels in a layer that is next to 0 between a typical row of its input and
// the nearest other. It would put out zeros, and pass no gradient down.
func checkBandwidths(layer Layer, kernels []*kernel.Kernel, sample *tensor.Dense, rng *rand.Rand) error {
	const mostRows, leastSimilarity = 8192, 0.05
	kernels = slices.DeleteFunc(kernels, func(k *kernel.Kernel) bool { return !kernel.Fused(*k) || !(*k).Radial() })
	if len(kernels) == 0 {
		return nil
	}
	sample = dense.Rows(sample, 0, min(mostRows, dense.Len(sample)))
	g := gorgonia.NewGraph()
	s, x := Inference(g), replay.Variable(g, "x", sample)
	s.state().KernelInputs = map[*kernel.Kernel]*gorgonia.Node{}
	if _, err := s.Apply(x, layer); err != nil {
		return err
	}
	for inner := range Walk(layer) {
		d := Describe(inner)
		k := d.Kernels["kernel"]
		if !slices.Contains(kernels, k) || s.state().KernelInputs[k] == nil {
			continue
		}
		inputs, err := program.Compile(gorgonia.Nodes{x}, gorgonia.Nodes{s.state().KernelInputs[k]}, nil).Run(sample)
		if err != nil {
			return err
		}
		rows := start(inputs[0], rng)
		if window := d.Windows["window"]; window != nil {
			rows = rows.patches(*window)
		}
		distance := typicalNearest(rows.head(*cmp.Or(d.Ints["count"], new(500))))
		peak, _ := (*k).At(0)
		if value, _ := (*k).At(distance * distance); value < leastSimilarity*peak {
			return setting.InType(setting.Errorf("its {Kernel} is too narrow: a row's nearest neighbour is typically %.3g away, where the kernel is %.1g. "+
				"Give it a σ of about that distance, or leave it nil", distance, value/peak), inner)
		}
	}
	return nil
}

// typicalNearest returns the median distance from one of the first rows to the nearest that differs from it, or 0 if none does.
func typicalNearest(rows *tensor.Dense) float64 {
	r, all := simd.For[float64](), dense.Matrix[float64](dense.As(tensor.Float64, rows))
	difference, nearest := make([]float64, all.Cols), []float64(nil)
	for i := range min(all.Rows, 64) {
		least := math.Inf(1)
		for j := range all.Rows {
			r.Combine(difference, 1, all.Row(i), -1, all.Row(j))
			if square := r.Dot(difference, difference); square > 0 {
				least = min(least, math.Sqrt(square))
			}
		}
		if nearest = append(nearest, least); math.IsInf(least, 1) {
			return 0
		}
	}
	slices.Sort(nearest)
	return nearest[len(nearest)/2]
}
