package report

import (
	"math"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
)

func TestShowsTheColumnThatMattersAndHowSureTheModelIs(t *testing.T) {
	data := halves(300, "a", "b")
	p := measure(t, network(t, data.Classes, linear(-9, 9, 0, 0)), data)
	if c := p.Columns; c.Importances[0].Column != "column 1" || c.Importances[1].Share != 0 || len(c.Effects) != 1 {
		t.Errorf("the importances are %+v, with %d effects", c.Importances, len(c.Effects))
	}
	if !strings.Contains(p.Calibration.Summary, " 0.0 points") {
		t.Errorf("of a model that is sure and right: %s", p.Calibration.Summary)
	}
	p = measure(t, network(t, data.Classes, linear(9, -9, 0, 0)), data)
	if !strings.Contains(p.Calibration.Summary, " 100.0 points") {
		t.Errorf("of a model that is sure and wrong: %s", p.Calibration.Summary)
	}
}

func TestShowsTheCoverageOfWhatIntervalsThereAre(t *testing.T) {
	x := halves(200).X
	targets := make([]float64, 200)
	for i := range targets {
		targets[i] = math.Sin(float64(i))
	}
	m, data := network(t, nil, linear(0, 0)), &dataset.Set{X: x, Targets: dense.Of(targets, 200, 1)}
	if c := measure(t, m, data).Calibration; c != nil {
		t.Errorf("without intervals: %s", c.Summary)
	}
	m, err := m.Calibrate(t.Context(), data.Select([]int{1, 2, 3, 4}), nil) // too few for 90%
	testkit.Must(t, err)
	data.Targets = dense.Of(make([]float64, 200), 200, 1)
	if got := measure(t, m, data).Calibration.Summary; got != "The 80% intervals hold 100.0% of the targets." {
		t.Error(got)
	}
}

func TestCategoriesStayTextAndTheKeptEpochIsMarked(t *testing.T) {
	text := "<i>town,y\n" + strings.Repeat("<b>,1.5\nYork,0.25\n", 20)
	data, _, err := dataset.Decode("towns", strings.NewReader(text), dataset.Options{Task: dataset.Regress})
	testkit.Must(t, err)
	m, err := model.New(model.Spec{
		Layers: []nodes.Layer{linear(1.5, 0.25)}, Shape: []int{2}, Schema: data.Schema,
		Stages: []model.Stage{{Layers: 1, Validated: true, Curve: []model.Epoch{{}, {}, {}}, Kept: 2}},
	})
	testkit.Must(t, err)
	var page strings.Builder
	testkit.Must(t, Write(t.Context(), &page, m, data, Names{}))
	for _, want := range []string{"&lt;i&gt;town", ">&lt;b&gt;<", "left: 100.0%", "weights of epoch 2", ">kept<"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestCoverageIsThatOfEachLevelsOwnIntervals(t *testing.T) {
	data := &dataset.Set{X: halves(200).X, Targets: dense.Of(randomMatrix(200, 2).RawMatrix().Data, 200, 2)}
	layer := linear(0.1, 0, 0, 0.2)
	layer.Bias = dense.Of([]float32{100, 100}, 2)
	spec := network(t, nil, layer).Spec()
	spec.TargetMean, spec.TargetScale, spec.TargetUnit = []float64{0, -100}, []float64{1, 1}, []float64{0, 20} // the second's intervals are lopsided
	m, err := model.New(spec)
	testkit.Must(t, err)
	m, err = m.Calibrate(t.Context(), data.Select(dense.Indices(50)), nil)
	testkit.Must(t, err)
	rows, err := score(t.Context(), m, data.Select(dense.Indices(200)[50:]))
	testkit.Must(t, err)
	levels, observed, err := coverage(t.Context(), m, rows)
	testkit.Must(t, err)
	testkit.Near(t, "the levels", levels, []float64{10, 30, 50, 70, 80, 90}, 1e-9)
	want := make([]float64, len(levels))
	for l, level := range levels {
		predictions, err := m.PredictInterval(t.Context(), rows.X, level/100)
		testkit.Must(t, err)
		for i, p := range predictions {
			for j, target := range rows.actual.RawRowView(i) {
				if p.Low[j] <= target && target <= p.High[j] {
					want[l] += 100.0 / 300
				}
			}
		}
	}
	testkit.Near(t, "the coverage", observed, want, 1e-9)
}
