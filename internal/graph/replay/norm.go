package replay

import (
	"cmp"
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
			all = append(all, stockStatistics(o)...)
		case *op.Op:
			all = append(all, o.Statistics()...)
		}
	}
	return all
}

func stockStatistics(o *gorgonia.BatchNormOp) []*tensor.Dense {
	mean, variance := o.Stats()
	return []*tensor.Dense{mean.(*tensor.Dense), variance.(*tensor.Dense)}
}

// untrained reports whether a mean and a variance are as Gorgonia makes them, both 0, or as a training machine resets them.
func untrained(statistics []*tensor.Dense) bool {
	all := func(t *tensor.Dense, value float64) bool {
		return !slices.ContainsFunc(dense.Float64s(t), func(v float64) bool { return v != value })
	}
	return all(statistics[0], 0) && (all(statistics[1], 0) || all(statistics[1], 1))
}

// Keep returns a function that undoes whatever happens to some tensors in the meantime.
func Keep(live []*tensor.Dense) (restore func()) {
	saved := make([][]byte, len(live))
	for i, t := range live {
		saved[i] = slices.Clone(t.Raw)
	}
	return func() {
		for i, t := range live {
			copy(t.Raw, saved[i])
		}
	}
}

// KeepTrained is Keep for those of some [Statistics] that have been trained. A new tape machine resets them all.
func KeepTrained(statistics []*tensor.Dense) (restore func()) {
	var trained []*tensor.Dense
	for pair := range slices.Chunk(statistics, 2) {
		if !untrained(pair) {
			trained = append(trained, pair...)
		}
	}
	return Keep(trained)
}

// measuringNorm is a copy of gorgonia.BatchNorm in inference mode. Until that has been trained it uses the batch's own
// statistics, as training will: its running variance starts at 0, which would multiply everything by 1/√ε.
type measuringNorm struct{ *gorgonia.BatchNormOp }

func (m measuringNorm) Do(inputs ...gorgonia.Value) (gorgonia.Value, error) {
	statistics := stockStatistics(m.BatchNormOp)
	if !untrained(statistics) {
		return m.BatchNormOp.Do(inputs...)
	}
	defer Keep(statistics)()
	if err := m.SetTraining(true); err != nil {
		return nil, err
	}
	out, err := m.BatchNormOp.Do(inputs...)
	return out, cmp.Or(err, m.SetTraining(false))
}
