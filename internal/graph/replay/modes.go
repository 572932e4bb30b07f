package replay

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Statistics returns the running means and variances of the batch normalisations among nodes, in pairs.
func Statistics(nodes gorgonia.Nodes) []*tensor.Dense {
	var all []*tensor.Dense
	for _, n := range nodes {
		switch o := n.Op().(type) {
		case *gorgonia.BatchNormOp:
			mean, variance := o.Stats()
			all = append(all, mean.(*tensor.Dense), variance.(*tensor.Dense))
		case *op.Op:
			if norm := o.Norm(); norm != nil {
				all = append(all, norm.Mean, norm.Variance)
			}
		}
	}
	return all
}

// Untrained reports whether a mean and a variance are as Gorgonia makes them, both 0, or as a training machine resets them.
func Untrained(statistics []*tensor.Dense) bool {
	all := func(t *tensor.Dense, value float64) bool {
		return !slices.ContainsFunc(dense.Float64s(t), func(v float64) bool { return v != value })
	}
	return all(statistics[0], 0) && (all(statistics[1], 0) || all(statistics[1], 1))
}

// Inferring returns an op in inference mode, and leaves the original in its own.
func Inferring(o gorgonia.Op) gorgonia.Op {
	o = copyOp(o)
	if modal, ok := o.(gorgonia.TrainModeOp); ok {
		_ = modal.SetTraining(false) // as Gorgonia's machines do
	}
	return o
}

// StartTraining puts a node's op in training mode, as a new tape machine does. Unlike that, it keeps trained statistics.
func StartTraining(n *gorgonia.Node) {
	modal, ok := n.Op().(gorgonia.TrainModeOp)
	if own, ours := modal.(*op.Op); !ok || ours && own.Training() {
		return
	}
	if statistics := Statistics(gorgonia.Nodes{n}); statistics != nil && !Untrained(statistics) {
		for _, t := range statistics {
			defer copy(t.Raw, slices.Clone(t.Raw))
		}
	}
	_ = modal.SetTraining(true) // as Gorgonia's machines do
}
