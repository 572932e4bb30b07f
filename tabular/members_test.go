package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mercer/mercer/nodes"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
)

func above(value, threshold float64) float64 { return max(0, math.Copysign(1, value-threshold)) }

func TestWhereTreesAreAtHome(t *testing.T) {
	effect := func(of ...int) float64 { return math.Sin(float64(7919*of[0] + 104729*of[len(of)-1]*of[0])) }
	for name, c := range map[string]struct {
		row   func(i int, rng *rand.Rand) string
		limit float64
	}{
		"thresholds": {func(_ int, rng *rand.Rand) string {
			a, b, c := rng.Float64(), rng.Float64(), rng.Float64()
			return fmt.Sprintf("%.2f,%.2f,%.2f,%.3f", a, b, c, 10*above(a, 0.375)*above(b, 0.615)+5*above(c, 0.205)+rng.NormFloat64()/10)
		}, 0.4},
		"four rows of each category": {func(i int, rng *rand.Rand) string {
			return fmt.Sprintf("k%d,%.3f,%.3f,%.3f", i%300, rng.Float64(), rng.Float64(), 3*effect(i%300)+rng.NormFloat64()/5)
		}, 0.35},
		"triples of categories": {func(_ int, rng *rand.Rand) string {
			a, b, c := rng.IntN(6), rng.IntN(6), rng.IntN(3)
			return fmt.Sprintf("a%d,b%d,c%d,%.3f", a, b, c, 2*effect(6*a+b)+effect(18*a+3*b+c)+rng.NormFloat64()/5)
		}, 0.27},
	} {
		t.Run(name, func(t *testing.T) {
			data, test := toy.Tables(t, "a,b,c,y", 1200, 1800, c.row)
			data.Groups = nil
			toy.Learns(t, reloaded(t, fit(t, data, options{})), nil, test, c.limit)
		})
	}
}

func TestTheBlendIsNeverWorseThanAMember(t *testing.T) {
	for seed := range uint64(3) {
		stages := fit(t, toy.Waves(60, 3, seed), options{}).Stages()
		for _, member := range stages {
			testkit.AtMost(t, "the blend's RMSE over that of "+member.Name, stages[len(stages)-1].Error/member.Error, 1)
		}
		stages = fit(t, toy.Rings(60, 3, seed), options{}).Stages()
		for _, member := range stages {
			testkit.AtMost(t, "the blend's log loss over that of "+member.Name, stages[len(stages)-1].Loss/member.Loss, 1)
		}
	}
}

func TestTheNetworkComputesTheBlendThatWasValidated(t *testing.T) {
	for _, classes := range []int{2, 4} {
		data, validation := toy.Rings(300, classes, 1), toy.Rings(200, classes, 2)
		for row := 0; row < validation.Len(); row += 7 {
			data.Labels[row], validation.Labels[row] = 0, 0
		}
		m, loss := fit(t, data, options{Validation: validation}), 0.0
		values := toy.Values(t, m, validation)
		for i, label := range validation.Labels {
			loss -= math.Log(values[classes*i+label]) / float64(validation.Len())
		}
		testkit.Near(t, "the log loss", []float64{loss}, []float64{m.Stages()[len(m.Stages())-1].Loss}, 2e-3)
	}
}

func TestTheSizeIsLinearInTheClasses(t *testing.T) {
	const rows, classes = 300, 100
	for name, weights := range nodes.Tensors(fit(t, toy.Rings(rows, classes, 1), options{}).Spec().Layers...) {
		if *weights != nil { // a centre or a cell may have a score and a logit for each class
			testkit.AtMost(t, name+"'s values for each class", float64((*weights).Size())/classes, 2*rows)
		}
	}
}

func TestAModelFindsSimilarRows(t *testing.T) {
	data, _ := tables(t, "a,b,y", func(_ int, rng *rand.Rand) string {
		a := rng.IntN(5)
		return fmt.Sprintf("k%d,%.3f,%d.5", a, rng.Float64(), a*a)
	})
	matches, err := fit(t, data, options{}).Similar(t.Context(), dense.Rows(data.X, 7, 8), data.X, 10)
	testkit.Must(t, err)
	for _, match := range matches {
		testkit.Equal(t, dense.At(data.Targets, match.Index, 0), dense.At(data.Targets, 7, 0))
	}
}
