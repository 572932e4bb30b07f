package objective

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
)

// outputSimilarity is the function h of Duan et al.'s Theorem 4.3.
var outputSimilarity = kernel.Gaussian{Sigma: 1}

func srsOfOutputs(outputs, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return nodes.SRS2(outputSimilarity, outputs, nodes.Ideal{Targets: targets})
}

// meanSRS is the value of srsOfOutputs on some rows. Pairs are taken within batches, so that the cost is linear.
func meanSRS(t task.Task, outputs []float64) float64 {
	const batch = 256
	var sum, total float64
	for i, p := 0, t.Outputs; i < t.Len(); i++ {
		first := i / batch * batch
		for j := first; j < min(first+batch, t.Len()); j++ {
			distance := floats.Distance(outputs[i*p:][:p], outputs[j*p:][:p], 2)
			miss, _ := outputSimilarity.At(distance * distance)
			if t.Labels[i] == t.Labels[j] {
				miss--
			}
			weight := t.Weights[i] * t.Weights[j]
			sum, total = sum+weight*miss*miss, total+weight
		}
	}
	return sum / total
}

// A nearestMean scores each class by how near an output is to the mean output of that class's training rows.
// The SRS loss gathers each class at a point but does not say at which, so its outputs are not yet scores.
//
// The score z·m − ‖m‖²/2 is −‖z − m‖²/2, but for a term that all classes share. So it is a dense layer.
type nearestMean struct {
	weights simd.Matrix[float64] // (outputs, classes)
	bias    []float64
}

func findMeans(ctx context.Context, data *rows.Data, outputs *rows.Source) (*nearestMean, error) {
	const leastRows, rowsPerClass, neverNearest = 2048, 50, -1e30
	p := data.Outputs
	sample := data.Sample(max(leastRows, rowsPerClass*p))
	values, err := Finite(outputs.Gather(ctx, sample))
	if err != nil {
		return nil, err
	}
	t, means := data.Select(sample), simd.Zeros[float64](p, p)
	totals := t.ClassTotals()
	for i, label := range t.Labels {
		floats.AddScaled(means.Row(label), t.Weights[i]/totals[label], values[i*p:][:p])
	}
	n := &nearestMean{simd.Zeros[float64](p, p), slices.Repeat([]float64{neverNearest}, p)}
	simd.For[float64]().Transpose(n.weights, means)
	for class, total := range totals {
		if total > 0 {
			n.bias[class] = -floats.Dot(means.Row(class), means.Row(class)) / 2
		}
	}
	return n, nil
}

func (n *nearestMean) scores(outputs []float64) []float64 {
	scores := compute.Product(simd.Dense(outputs, len(outputs)/len(n.bias), len(n.bias)).N(), n.weights.N())
	for i := range scores.Rows {
		floats.Add(scores.Row(i), n.bias)
	}
	return scores.Data
}

// Readout returns the layers that turn the trained outputs into scores: none, but for SRS.
func (o *Output) Readout() []nodes.Layer {
	if o.means == nil {
		return nil
	}
	p := o.data.Outputs
	return []nodes.Layer{&nodes.Dense{Width: p, Weights: o.data.Tensor(o.means.weights.Data), Bias: dense.From(o.data.Input.Dtype, o.means.bias, p)}}
}
