package layerwise

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
)

// outputSimilarity is the function h of Duan et al.'s Theorem 4.3.
var outputSimilarity = kernel.Gaussian{Sigma: 1}

func srsOfOutputs(outputs, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return nodes.SRS2(outputSimilarity, outputs, nodes.Ideal{Targets: targets})
}

// meanSRS is the value of srsOfOutputs on these rows. Pairs are taken within batches, so that the cost is linear.
func (o *outputObjective) meanSRS(rows []int, outputs []float64) float64 {
	const batch = 256
	p := o.outputs()
	var sum, total float64
	for i, row := range rows {
		first := i / batch * batch
		for j := first; j < min(first+batch, len(rows)); j++ {
			distance := floats.Distance(outputs[i*p:][:p], outputs[j*p:][:p], 2)
			miss, _ := outputSimilarity.At(distance * distance)
			if o.labels[row] == o.labels[rows[j]] {
				miss--
			}
			weight := o.weights[row] * o.weights[rows[j]]
			sum, total = sum+weight*miss*miss, total+weight
		}
	}
	return sum / total
}

// guessSRS is the least loss of a similarity that is the same for every pair, given each class's share of the rows.
func guessSRS(shares []float64) float64 {
	alike := floats.Dot(shares, shares)
	return alike * (1 - alike)
}

// A nearestMean scores each class by how near an output is to the mean output of that class's training rows.
// The SRS loss gathers each class at a point but does not say at which, so its outputs are not yet scores.
//
// The score z·m − ‖m‖²/2 is −‖z − m‖²/2, but for a term that all classes share. So it is a dense layer.
type nearestMean struct {
	weights []float64 // (outputs, classes)
	bias    []float64
}

func (o *outputObjective) findMeans(ctx context.Context, outputs *source) (*nearestMean, error) {
	const leastRows, rowsPerClass, neverNearest = 2048, 50, -1e30
	p := o.outputs()
	rows := o.head(max(leastRows, rowsPerClass*p))
	sample, err := outputs.sample(ctx, rows)
	if err != nil {
		return nil, err
	}
	values, sums, totals := dense.Float64s(sample), make([]float64, p*p), make([]float64, p)
	for i, row := range rows {
		floats.AddScaled(sums[o.labels[row]*p:][:p], o.weights[row], values[i*p:][:p])
		totals[o.labels[row]] += o.weights[row]
	}
	n := &nearestMean{make([]float64, p*p), slices.Repeat([]float64{neverNearest}, p)}
	for class, total := range totals {
		if total == 0 {
			continue
		}
		mean := floats.ScaleTo(make([]float64, p), 1/total, sums[class*p:][:p])
		n.bias[class] = -floats.Dot(mean, mean) / 2
		for j, value := range mean {
			n.weights[j*p+class] = value
		}
	}
	return n, nil
}

func (n *nearestMean) scores(outputs []float64) (scores []float64) {
	p := len(n.bias)
	for output := range slices.Chunk(outputs, p) {
		row := slices.Clone(n.bias)
		for j, value := range output {
			floats.AddScaled(row, value, n.weights[j*p:][:p])
		}
		scores = append(scores, row...)
	}
	return scores
}

// readout returns the layers that turn the trained outputs into scores: none, but for SRS.
func (o *outputObjective) readout() []nodes.Layer {
	if o.means == nil {
		return nil
	}
	p, dt := o.outputs(), o.input.dtype
	weights, bias := dense.From(dt, o.means.weights, p, p), dense.From(dt, o.means.bias, p)
	return []nodes.Layer{&nodes.Dense{Width: p, Weights: weights, Bias: bias}}
}

// trainedLayers returns how many of a model's layers lie below its readout, if it has one.
func trainedLayers(spec model.Spec) int {
	if n := len(spec.Stages); n > 0 && spec.Stages[n-1].Readout {
		return len(spec.Layers) - 1
	}
	return len(spec.Layers)
}

// checkEveryClassHasRows refuses to replace a model's readout by one that could never predict some of its classes.
func (s *session) checkEveryClassHasRows() error {
	totals := make([]float64, len(s.classes))
	for _, row := range s.training {
		totals[s.labels[row]] += s.weights[row]
	}
	if absent := slices.Index(totals, 0); absent >= 0 {
		return errors.Errorf("the output loss %q needs training rows of every class, but %q has none", SRS, s.classes[absent])
	}
	return nil
}
