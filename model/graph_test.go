package model_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
)

// ownNetwork has state of every kind: weights, two sorts of statistics, centres, and a bandwidth taken from the data.
func ownNetwork(data *dataset.Set, batch int, seed uint64) *stock.Network {
	return stock.New(data, batch, seed).Attach(&nodes.Conv{Kernel: kernel.Relative{Kernel: kernel.Gaussian{Sigma: 1}}, Channels: 3, Window: nodes.Same(3)}).
		Conv(4).Norm().ReLU().Pool().Attach(&nodes.BatchNorm{}).Attach(&nodes.Fourier{Width: 6, Features: 20}).
		Attach(&nodes.Expansion{Width: 3, Count: 10})
}

func scoresOf(t *testing.T, n *stock.Network, data *dataset.Set) []float64 {
	scores, err := n.Scores(data.X)
	testkit.Must(t, err)
	return scores
}

func TestAGraphIsRestoredWithAnotherBatchSize(t *testing.T) {
	data, path := toy.Strokes(60, 6, 1), filepath.Join(t.TempDir(), "graph.safetensors")
	trained := ownNetwork(data, 20, 1)
	testkit.Must(t, trained.Train(gorgonia.NewAdamSolver(), 10))
	testkit.Must(t, model.SaveGraph(path, trained.Top, trained.Input))

	other := toy.Strokes(60, 6, 2)
	other.X.Float32s()[0] = 30
	for _, batch := range []int{1, 6} {
		rebuilt := ownNetwork(other, batch, 2)
		testkit.Must(t, model.RestoreGraph(path, rebuilt.Top, rebuilt.Input))
		want := scoresOf(t, trained, data)
		testkit.Near(t, "the scores", scoresOf(t, rebuilt, data), want, 1e-4)

		machine := gorgonia.NewTapeMachine(rebuilt.Input.Graph(), gorgonia.EvalMode())
		testkit.Must(t, gorgonia.Let(rebuilt.Input, dense.Clone(dense.Rows(data.X, 0, batch))))
		testkit.Must(t, machine.RunAll())
		testkit.Near(t, "the scores on the user's machine", rebuilt.Top.Value().Data().([]float32), want[:3*batch], 1e-4)
	}
}

func TestAGraphThatDiffersFromItsFileIsLeftAlone(t *testing.T) {
	data, path := toy.Strokes(20, 6, 1), filepath.Join(t.TempDir(), "graph.safetensors")
	saved := stock.New(data, 20, 1).Dense(5).Dense(3)
	testkit.Must(t, model.SaveGraph(path, saved.Top, saved.Input))
	for phrase, n := range map[string]*stock.Network{
		`"w1" has shape (5, 4) in the graph, but (5, 3)`: stock.New(data, 20, 2).Dense(5).Dense(4),
		`"w2", which the file lacks`:                     stock.New(data, 20, 2).Dense(5).Dense(3).Dense(3),
		`"w1", which the graph lacks`:                    stock.New(data, 20, 2).Dense(5),
	} {
		before := scoresOf(t, n, data)
		testkit.Fails(t, model.RestoreGraph(path, n.Top, n.Input), phrase)
		if !slices.Equal(scoresOf(t, n, data), before) {
			t.Errorf("%s: the graph has changed", phrase)
		}
	}
	testkit.Fails(t, model.SaveGraph(path, saved.Top), "then its inputs")
	_, err := model.Load(path)
	testkit.Fails(t, err, "RestoreGraph")
}
