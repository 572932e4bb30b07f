package tabular_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/model"
)

func intervals(t *testing.T, m *model.Model, data *dataset.Set) []model.Prediction {
	t.Helper()
	predictions, err := m.PredictInterval(t.Context(), data.X, 0.9)
	testkit.Must(t, err)
	return predictions
}

func reloaded(t *testing.T, m *model.Model) *model.Model {
	t.Helper()
	m, err := model.Parse(fileOf(t, m))
	testkit.Must(t, err)
	return m
}

func TestCopiesDoNotVouchForEachOther(t *testing.T) {
	data, test := tables(t, "a,b,y", func(_ int, rng *rand.Rand) string {
		a := rng.NormFloat64()
		return fmt.Sprintf("%.4f,%.4f,%.4f", a, rng.NormFloat64(), a+rng.NormFloat64())
	})
	toy.Honest(t, fit(t, data.Select(slices.Repeat(dense.Indices(300), 2)), options{}), test, "new rows")
}

func TestAnOversampledClassKeepsItsShareAndItsDoubt(t *testing.T) {
	data, test := tables(t, "a,b,c,y", func(i int, rng *rand.Rand) string {
		return fmt.Sprintf("%.4f,%.4f,%.4f,c%d", 1.5*float64(i%2)+rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64(), i%2)
	})
	var rows []int
	for i := range 150 {
		rows = append(rows, 2*i, 2*(i%25)+1)
	}
	m := fit(t, data.Select(rows), options{})
	toy.Learns(t, m, nil, test, 0.29) // the best possible is 0.23
	if expected := m.Validations()[0].Values["error"]; expected < 0.12 {
		t.Errorf("it expects an error of %v", expected)
	}
}

func TestNewAndKnownGroupsAreBothHonest(t *testing.T) {
	all, fresh := toy.Patients(t, 120)
	var first, last []int
	for row := range all.Len() {
		if row%4 < 3 {
			first = append(first, row)
		} else {
			last = append(last, row)
		}
	}
	m := reloaded(t, fit(t, all.Select(first), options{}))
	testkit.Equal(t, m.Validations()[0].Method, "cross-validation by patient")
	toy.Honest(t, m, fresh, "new groups")
	toy.Honest(t, m, all.Select(last), "new rows of known groups")
	toy.Learns(t, m, nil, all.Select(last), 0.2)
}

func TestGroupsNeedNotBeAFeature(t *testing.T) {
	data, test := toy.Patients(t, 100)
	for _, set := range []*dataset.Set{data, test} {
		var x []float64
		for row := range slices.Chunk(dense.Float64s(set.X), dense.RowSize(set.X)) {
			x = append(x, row[len(row)-2:]...)
		}
		set.X, set.Schema = dense.Of(x, set.Len(), 2), nil
	}
	toy.Honest(t, fit(t, data, options{}), test, "new groups")
}

func TestAForecastHasTheWeekAndOnlyARealTrend(t *testing.T) {
	for _, rise := range []float64{0, 0.05} {
		data, later := toy.Days(t, 400, rise)
		m := reloaded(t, fit(t, data, options{}))
		toy.Learns(t, m, nil, later, 1.2)
		toy.Honest(t, m, later, "later dates")

		far := later.Select([]int{0, 0})
		dense.Floats[float32](far.X)[dense.RowSize(far.X)] += 70 * 7 * 24 * 3600
		if p := intervals(t, m, far); p[1].High[0]-p[1].Low[0] < 1.5*(p[0].High[0]-p[0].Low[0]) {
			t.Errorf("the intervals for tomorrow and for 70 weeks later are %v", p)
		}
	}
}

func TestAForecastIsFittedToTheRowsThatValidatedIt(t *testing.T) {
	data, later := toy.Days(t, 2000, 0)
	for _, set := range []*dataset.Set{data, later} {
		for row, time := range set.Times {
			if time > data.Times[1700] {
				dense.Floats[float64](set.Targets)[row] += 20
			}
		}
	}
	m := fit(t, data, options{Holdout: 500})
	testkit.Equal(t, m.Validations()[0].Method, "holding out the latest rows")
	toy.Learns(t, m, nil, later, 18.5) // it would be 20 without the latest rows
}

func TestValidationDataChoosesItsRegime(t *testing.T) {
	data, fresh := toy.Patients(t, 50)
	m := fit(t, data, options{Validation: fresh.Select(dense.Indices(400))})
	toy.Honest(t, m, fresh.Select(dense.Indices(1200)[400:]), "new groups")
}

func TestStoppingKeepsEveryRegime(t *testing.T) {
	data, fresh := toy.Patients(t, 50)
	m := fit(t, data, options{Stop: halt.Now()})
	testkit.Equal(t, len(m.Validations()), 2)
	toy.Learns(t, m, nil, fresh, 1.5)
}
