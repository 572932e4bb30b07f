package stock_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// BenchmarkNovelty makes the table of pictures in docs/novelty.md. A network learns eight of Fashion-MNIST's classes.
func BenchmarkNovelty(b *testing.B) {
	data, test := idxSets(b, "IDX_FOLDER")
	_, digits := idxSets(b, "DIGITS_FOLDER")
	bodies := map[string]step{
		"convnet": func(n *stock.Network) *stock.Network {
			return n.Conv(16).ZeroBias().ReLU().Pool().Conv(32).ZeroBias().ReLU().Pool().Dense(128).ZeroBias().ReLU().Dropout(0.25)
		},
		"normalised": func(n *stock.Network) *stock.Network {
			return n.Conv(24).Norm().ReLU().Pool().Conv(48).Norm().ReLU().Pool().Conv(48).Norm().ReLU().Pool().Dense(96).Norm().ReLU()
		},
		"perceptron": func(n *stock.Network) *stock.Network {
			return n.Dense(256).ZeroBias().ReLU().Dense(128).ZeroBias().ReLU()
		},
	}
	for _, task := range []struct {
		body    string
		leftOut []int
	}{{"convnet", []int{8, 9}}, {"normalised", []int{1, 5}}, {"normalised", []int{0, 7}}, {"normalised", []int{3, 6}}, {"perceptron", []int{1, 5}}} {
		b.Run(fmt.Sprint(task.body, task.leftOut), func(b *testing.B) {
			known, _ := leaveOut(data.Select(dense.Indices(12000)), task.leftOut)
			usual, unseen := leaveOut(test, task.leftOut)
			some := dense.Rows(usual.X, 0, 1000)
			strangers := map[string]*tensor.Dense{
				"digits": dense.Rows(digits.X, 0, 1000), "unseen": unseen.X, "upside-down": upsideDown(some), "noisy": noisy(some),
			}
			figures := map[string]float64{}
			for seed := range uint64(seeds) {
				m := trained(b, bodies[task.body], known, seed)
				for name, score := range scorers(b, m, known) {
					ordinary := score(usual.X)
					for kind, x := range strangers {
						area := auroc(ordinary, score(x))
						if figures[name] += area / float64(seeds*len(strangers)); name == "novelty" {
							figures[kind] += area / seeds
						}
					}
				}
				figures["flagged"] += toy.StrangeShare(b, m, usual.X) / seeds
				figures["time"] += noveltyTime(b, m, usual.X) / seeds
			}
			for name, figure := range figures {
				b.ReportMetric(figure, name)
			}
		})
	}
}

func leaveOut(data *dataset.Set, classes []int) (known, others *dataset.Set) {
	rows := map[bool][]int{}
	for row, label := range data.Labels {
		rows[slices.Contains(classes, label)] = append(rows[slices.Contains(classes, label)], row)
	}
	known = &dataset.Set{X: dense.Select(data.X, rows[false])}
	kept := slices.DeleteFunc(dense.Indices(10), func(class int) bool { return slices.Contains(classes, class) })
	for _, row := range rows[false] {
		known.Labels = append(known.Labels, slices.Index(kept, data.Labels[row]))
	}
	return known, data.Select(rows[true])
}

func upsideDown(x *tensor.Dense) *tensor.Dense {
	lines := dense.Of(x.Float32s(), dense.Len(x)*28, 28)
	order := dense.Indices(dense.Len(lines))
	for picture := range slices.Chunk(order, 28) {
		slices.Reverse(picture)
	}
	return dense.Of(dense.Select(lines, order).Float32s(), x.Shape()...)
}

func noisy(x *tensor.Dense) *tensor.Dense {
	pixels, rng := slices.Clone(x.Float32s()), rand.New(rand.NewPCG(0, 0))
	for i, pixel := range pixels {
		pixels[i] = min(max(pixel+0.3*float32(rng.NormFloat64()), 0), 1)
	}
	return dense.Of(pixels, x.Shape()...)
}

func trained(b *testing.B, body step, data *dataset.Set, seed uint64) *model.Model {
	const batch, epochs = 64, 5
	n := body(stock.New(data, batch, seed)).DenseHead().ZeroBias()
	testkit.Must(b, n.Train(gorgonia.NewAdamSolver(), epochs*data.Len()/batch))
	m, err := model.FromGraph(b.Context(), n.Top, n.Input, data)
	testkit.Must(b, err)
	return m
}

// scorers returns ours, and the two usual ways to find a strange row. The distance is to the nearest class's mean at the last hidden layer.
func scorers(b *testing.B, m *model.Model, data *dataset.Set) map[string]func(*tensor.Dense) []float64 {
	hidden := func(x *tensor.Dense) *mat.Dense {
		h, err := m.Represent(b.Context(), x, len(m.Spec().Layers)-1)
		testkit.Must(b, err)
		return dense.ToMat(h)
	}
	h, classes := hidden(data.X), dense.Members(data.Labels)
	means := dense.ToMat(dense.Means(dense.OfMat(h), classes))
	for class, rows := range classes {
		for _, row := range rows {
			floats.Sub(h.RawRowView(row), means.RawRowView(class))
		}
	}
	var covariance mat.SymDense
	var cholesky linalg.Cholesky[float64]
	stat.CovarianceMatrix(&covariance, h, nil)
	testkit.Must(b, cholesky.FactorCopy(dense.Matrix[float64](dense.OfMat(mat.DenseCopyOf(&covariance))), 1e-3))
	whitened := func(rows *mat.Dense) simd.Matrix[float64] {
		return compute.Product(dense.Matrix[float64](dense.OfMat(rows)).N(), cholesky.Whitening().N())
	}
	return map[string]func(*tensor.Dense) []float64{
		"novelty": func(x *tensor.Dense) []float64 {
			novelties, err := m.Novelty(b.Context(), x)
			testkit.Must(b, err)
			return novelties
		},
		"probability": func(x *tensor.Dense) (scores []float64) {
			predictions, err := m.Predict(b.Context(), x)
			testkit.Must(b, err)
			for _, p := range predictions {
				scores = append(scores, -p.Values[p.Label])
			}
			return scores
		},
		"Mahalanobis": func(x *tensor.Dense) []float64 {
			scores, rows, centers := slices.Repeat([]float64{math.Inf(1)}, dense.Len(x)), whitened(hidden(x)), whitened(means)
			for i := range scores {
				for class := range centers.Rows {
					scores[i] = min(scores[i], floats.Distance(rows.Row(i), centers.Row(class), 2))
				}
			}
			return scores
		},
	}
}

func auroc(usual, strange []float64) float64 {
	scores, isStrange := slices.Concat(usual, strange), slices.Concat(make([]bool, len(usual)), slices.Repeat([]bool{true}, len(strange)))
	stat.SortWeightedLabeled(scores, isStrange, nil)
	truePositives, falsePositives, _ := stat.ROC(nil, scores, isStrange, nil)
	return integrate.Trapezoidal(falsePositives, truePositives)
}

// noveltyTime returns the fastest time of a prediction with novelty, over that without.
func noveltyTime(b *testing.B, m *model.Model, x *tensor.Dense) float64 {
	fastest := map[bool]float64{false: math.Inf(1), true: math.Inf(1)}
	for turn := range 200 {
		novelty, began := turn%2 == 1, time.Now()
		_, err := m.PredictWith(b.Context(), x, model.Extras{Novelty: novelty})
		testkit.Must(b, err)
		fastest[novelty] = min(fastest[novelty], time.Since(began).Seconds())
	}
	return fastest[true] / fastest[false]
}
