package kmlp_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kmlp"
)

// clusters returns classes that are normal, with this deviation, around fixed points in six dimensions.
func clusters(rows, classes int, deviation float64, seed uint64) *dataset.Set {
	rng, data := rand.New(rand.NewPCG(seed, 0)), &dataset.Set{}
	var x []float32
	for i := range rows {
		centre := rand.New(rand.NewPCG(uint64(i%classes), 9))
		for range 6 {
			x = append(x, float32(centre.NormFloat64()+deviation*rng.NormFloat64()))
		}
		data.Labels = append(data.Labels, i%classes)
	}
	data.X = dense.Of(x, rows, 6)
	return data
}

func TestANoisyTableWithAWildCellGetsHonestProbabilities(t *testing.T) {
	data, test := clusters(200, 2, 2, 1), clusters(1000, 2, 2, 2)
	dense.Floats[float32](data.X)[8] = 1e6
	m, err := kmlp.Fit(t.Context(), data, kmlp.Config{})
	testkit.Must(t, err)
	values, confidence := toy.Values(t, m, test), 0.0
	for i := range test.Len() {
		confidence += math.Max(values[2*i], values[2*i+1]) / float64(test.Len())
	}
	testkit.Near(t, "the mean top probability", []float64{confidence}, []float64{1 - toy.Error(t, m, test)}, 0.06)
	testkit.AtMost(t, "the error", toy.Error(t, m, test), 0.35)
}

func TestManyClassesGetNoHiddenLayer(t *testing.T) {
	m, err := kmlp.Fit(t.Context(), clusters(600, 120, 0.05, 1), kmlp.Config{Penalty: 1e-5})
	if toy.Learns(t, m, err, clusters(240, 120, 0.05, 2), 0.02); len(m.Stages()) != 1 {
		t.Errorf("the stages are %+v", m.Stages())
	}
}
