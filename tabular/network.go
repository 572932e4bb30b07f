package tabular

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// layers returns the network up to the blend: the codes, then the machines side by side with the linear part of them
// all, then their sum plus a bias.
// The logits of a logistic regression, if it has slopes, are passed on beside that sum.
func (f *fitting) layers(ensembles []*ensemble, logistic matrix, bias []float64) []nodes.Layer {
	r, outputs := simd.For[float32](), len(bias)
	slopes := zeros(len(f.coding.Codes), outputs+logistic.Cols)
	for j := range logistic.Rows {
		copy(slopes.Row(j)[outputs:], logistic.Row(j))
	}
	var branches nodes.Parallel
	for m, share := range sharesOfMachines(ensembles) {
		alpha, projection := zeros(m.Alpha.Rows, outputs), zeros(slopes.Rows, m.Projection.Rows)
		r.Affine(alpha.Data, m.Alpha.Data, 0, share, 0)
		r.Transpose(projection, m.Projection)
		for j, gain := range m.Linear {
			own := slopes.Row(j)[:outputs]
			r.Combine(own, 1, own, share*gain, m.Slopes.Row(j))
		}
		branches = append(branches, nodes.Sequence{f.ofCodes(projection), &nodes.Expansion{
			Kernel: compute.MixtureKernel(m.Shape), Width: outputs, Count: alpha.Rows,
			Centers: f.tensor(m.Centers), Alpha: f.tensor(alpha), Bias: dense.Zeros(f.dtype(), outputs),
		}})
	}
	summed := len(branches) * outputs
	sum := zeros(summed+slopes.Cols, slopes.Cols)
	for i := range summed {
		sum.Row(i)[i%outputs] = 1
	}
	for j := range slopes.Cols {
		sum.Row(summed + j)[j] = 1
	}
	bias = append(slices.Clone(bias), make([]float64, logistic.Cols)...)
	return []nodes.Layer{
		f.coding.Layer, append(branches, f.ofCodes(slopes)),
		&nodes.Dense{Width: sum.Cols, Weights: f.tensor(sum), Bias: dense.From(f.dtype(), bias, sum.Cols)},
	}
}

// ofCodes returns the layer that multiplies the centred codes by some weights.
func (f *fitting) ofCodes(weights matrix) *nodes.Dense {
	bias := compute.Product(simd.Dense(f.coding.Mean, 1, weights.Rows).N(), weights.N()).Data
	simd.For[float32]().Affine(bias, bias, 0, -1, 0)
	return &nodes.Dense{Width: weights.Cols, Weights: f.tensor(weights),
		Bias: dense.As(f.dtype(), dense.Of(bias, len(bias)))}
}

func (f *fitting) dtype() tensor.Dtype { return f.training.x.Dtype() }

func (f *fitting) tensor(m matrix) *tensor.Dense {
	return dense.As(f.dtype(), dense.Of(slices.Clone(m.Data), m.Rows, m.Cols))
}
