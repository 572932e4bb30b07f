package layerwise_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

// savedBody returns the body of a model that has been through its file.
func savedBody(t *testing.T, data *dataset.Set, plan layerwise.Plan) layerwise.Body {
	t.Helper()
	m, err := layerwise.Fit(t.Context(), data, plan, layerwise.Options{})
	testkit.Must(t, err)
	file, err := m.Bytes()
	testkit.Must(t, err)
	m, err = model.Parse(file)
	testkit.Must(t, err)
	return layerwise.Body{Model: m}
}

// middleRing asks whether a point is on the second of three rings.
func middleRing(rows int, seed uint64) *dataset.Set {
	data := toy.Rings(rows, 3, seed)
	for i := range data.Labels {
		data.Labels[i] %= 2
	}
	data.Classes = []string{"no", "yes"}
	return data
}

// linearBody multiplies rows of two features by a matrix of two rows.
func linearBody(t *testing.T, weights ...float32) layerwise.Body {
	t.Helper()
	width := len(weights) / 2
	layer := &nodes.Dense{Width: width, Weights: dense.Of(weights, 2, width), Bias: dense.Zeros(tensor.Float32, width)}
	m, err := model.New(model.Spec{Layers: []nodes.Layer{layer}, Shape: []int{2}})
	testkit.Must(t, err)
	return layerwise.Body{Model: m, Layers: 1}
}

func TestTransferKeepsTheBodyAndLearnsNewClasses(t *testing.T) {
	body, data := savedBody(t, rings, twoLayers(nil)), middleRing(12, 3)
	before := toy.Values(t, body.Model, ringsTest)
	data.X = dense.As(tensor.Float64, data.X)
	m, err := body.Transfer(t.Context(), data, layerwise.Stage{}, layerwise.Options{})
	toy.Learns(t, m, err, middleRing(300, 4), 0.02)
	testkit.Near(t, "the old model's predictions", toy.Values(t, body.Model, ringsTest), before, 0)

	stages := m.Stages()
	if len(stages) != 2 || stages[0].Layers != 2 || stages[1].Layers != 3 || !slices.Equal(m.Classes(), data.Classes) {
		t.Errorf("the stages are %+v, and the classes %v", stages, m.Classes())
	}
	got, err := m.Represent(t.Context(), ringsTest.X, 2)
	testkit.Must(t, err)
	want, err := body.Model.Represent(t.Context(), ringsTest.X, 2)
	testkit.Must(t, err)
	testkit.Near(t, "the body's outputs", got.Float32s(), want.Float32s(), 0)
	if got, want := m.Spec().Ranges[0], body.Model.Spec().Ranges[0]; got.Low > want.Low || got.High < want.High {
		t.Errorf("the first feature's range has shrunk from %v to %v", want, got)
	}

	stack, err := layerwise.NewStack(middleRing(150, 5), layerwise.Options{})
	testkit.Must(t, err)
	m, err = stack.FineTune(t.Context(), m, layerwise.Stage{Train: train.Config{Epochs: 2}}, "")
	toy.Learns(t, m, err, middleRing(300, 4), 0.02)
}

func TestTransferToARegression(t *testing.T) {
	radii := func(seed uint64) *dataset.Set {
		data, targets := toy.Rings(600, 3, seed), make([]float64, 600)
		for i, ring := range data.Labels {
			targets[i] = 100 + 10*float64(ring)
		}
		return &dataset.Set{X: data.X, Targets: dense.Of(targets, 600, 1)}
	}
	body, output := savedBody(t, rings, twoLayers(nil)), layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Count: 30}}}
	m, err := body.Transfer(t.Context(), radii(3), output, layerwise.Options{})
	toy.Learns(t, m, err, radii(4), 1)
	_, err = m.PredictInterval(t.Context(), rings.X, 0.9)
	testkit.Must(t, err)
	if output.Layers[0].(*nodes.Expansion).Centers != nil {
		t.Error("the caller's layer was started")
	}
	score, err := body.Score(t.Context(), radii(3))
	testkit.Must(t, err)
	testkit.AtMost(t, "one less the score", 1-score, 0.15)
}

func TestTransferCutsABackpropagatedModelBelowItsOutput(t *testing.T) {
	layers := []nodes.Layer{&nodes.Dense{Width: 16}, &nodes.ReLU{}, &nodes.Dense{}}
	output := layerwise.Stage{Layers: layers, Train: brief}
	body := savedBody(t, rings, layerwise.Plan{Prepare: []nodes.Layer{&nodes.Standardize{}}, Output: output})
	for asked, kept := range map[int]int{0: 3, 2: 2, 4: 4} {
		body.Layers = asked
		m, err := body.Transfer(t.Context(), middleRing(150, 3), layerwise.Stage{}, layerwise.Options{})
		toy.Learns(t, m, err, middleRing(300, 4), 0.05)
		if got := len(m.Spec().Layers) - 1; got != kept || len(m.Stages()) != 1 {
			t.Errorf("Layers %d kept %d layers, want %d, and the stages are %v", asked, got, kept, m.Stages())
		}
	}
}

func TestTransferReadsTheNewTasksFiles(t *testing.T) {
	table := func(header string, rows int, line func(x, y float32, ring, i int) string) string {
		data, lines := toy.Rings(rows, 3, uint64(rows)), []string{header}
		for i, ring := range data.Labels {
			lines = append(lines, line(data.X.Float32s()[2*i], data.X.Float32s()[2*i+1], ring, i))
		}
		return strings.Join(lines, "\n")
	}
	oldFile := table("x,y,paint,ring", 300, func(x, y float32, ring, i int) string {
		return fmt.Sprintf("%v,%v,%s,ring%d", x, 2*y, []string{"red", "blue"}[i%2], ring)
	})
	newLine := func(x, y float32, ring, i int) string {
		return fmt.Sprintf("%s,red,%v,%d,%v", []string{"no", "yes"}[ring%2], 2*y, i%7, x)
	}
	const header = "middle,paint,y,extra,x"
	old, _, err := dataset.Decode("old.csv", strings.NewReader(oldFile), dataset.Options{})
	testkit.Must(t, err)
	newFile := strings.Replace(table(header, 60, newLine), "red", "green", 9)
	data, _, err := dataset.Decode("new.csv", strings.NewReader(newFile), dataset.Options{Label: []string{"middle"}})
	testkit.Must(t, err)

	body := savedBody(t, old, twoLayers(nil))
	m, err := body.Transfer(t.Context(), data, layerwise.Stage{}, layerwise.Options{})
	testkit.Must(t, err)
	test, _, err := m.Schema().Decode("test.csv", strings.NewReader(table(header, 150, newLine)), dataset.Options{})
	toy.Learns(t, m, err, test, 0.05)
	if labels := m.Schema().LabelNames(); !slices.Equal(labels, []string{"middle"}) {
		t.Errorf("the label is %v", labels)
	}

	// The old table's own rows may be given other targets in memory.
	twoTargets := &dataset.Set{X: old.X, Targets: dense.Of(dense.Float64s(rings.X), 300, 2), Schema: old.Schema}
	m, err = body.Transfer(t.Context(), twoTargets, layerwise.Stage{Train: brief}, layerwise.Options{})
	testkit.Must(t, err)
	if labels := m.Schema().LabelNames(); len(labels) != 2 || len(old.Schema.Classes) != 3 {
		t.Errorf("the labels are %v, and the old schema's classes %v", labels, old.Schema.Classes)
	}

	data, _, err = dataset.Decode("new.csv", strings.NewReader(newFile), dataset.Options{Label: []string{"middle"}, Ignore: []string{"x"}})
	testkit.Must(t, err)
	_, err = body.Transfer(t.Context(), data, layerwise.Stage{}, layerwise.Options{})
	testkit.Fails(t, err, `no number column "x"`)
}

func TestTransferTakesNoWeightColumnForAFeature(t *testing.T) {
	data, lines := toy.Rings(300, 3, 1), []string{"w,x,y,ring"}
	for i, ring := range data.Labels {
		lines = append(lines, fmt.Sprintf("%d,%v,%v,ring%d", 1+i%2, data.X.Float32s()[2*i], data.X.Float32s()[2*i+1], ring))
	}
	file := strings.Join(lines, "\n")
	read := func(options dataset.Options) *dataset.Set {
		set, _, err := dataset.Decode("rings.csv", strings.NewReader(file), options)
		testkit.Must(t, err)
		return set
	}
	weighted, plain := read(dataset.Options{Weight: "w"}), read(dataset.Options{Ignore: []string{"w"}})
	for name, sets := range map[string]struct{ old, task *dataset.Set }{
		"the body's": {weighted, plain},
		"the task's": {plain, weighted},
	} {
		t.Run(name, func(t *testing.T) {
			body := savedBody(t, sets.old, twoLayers(nil))
			m, err := body.Transfer(t.Context(), sets.task, layerwise.Stage{}, layerwise.Options{})
			testkit.Must(t, err)
			again, _, err := m.Schema().Decode("rings.csv", strings.NewReader(file), dataset.Options{})
			toy.Learns(t, m, err, again, 0.05)
			if !slices.Equal(again.Weights, sets.task.Weights) {
				t.Errorf("the model reads %d weights from the task's file, not %d", len(again.Weights), len(sets.task.Weights))
			}
		})
	}
}

func TestScoreRanksBodiesAsTheirErrorsDo(t *testing.T) {
	data, test := middleRing(150, 3), middleRing(600, 4)
	lastScore, lastError := math.Inf(1), -1.0
	for i, body := range []layerwise.Body{savedBody(t, rings, twoLayers(nil)), linearBody(t, 1, 0, 0, 1), linearBody(t, 1, 0)} {
		score, err := body.Score(t.Context(), data)
		testkit.Must(t, err)
		m, err := body.Transfer(t.Context(), data, layerwise.Stage{Train: brief}, layerwise.Options{})
		testkit.Must(t, err)
		wrong := toy.Error(t, m, test)
		if score >= lastScore || wrong < lastError {
			t.Errorf("body %d has the score %v and the error %v, after %v and %v", i, score, wrong, lastScore, lastError)
		}
		lastScore, lastError = score, wrong
	}
}

func TestScoreOfKnownBodies(t *testing.T) {
	// The first feature is the class, and the second is the same for both classes.
	data := &dataset.Set{X: dense.Of([]float32{0, 0, 0, 1, 1, 0, 1, 1}, 4, 2), Labels: []int{0, 0, 1, 1}}
	for _, c := range []struct {
		name string
		body layerwise.Body
		want float64
	}{
		{"the class", linearBody(t, 1, 0), 1},
		{"the class, scaled", linearBody(t, 1e-3, 0), 1},
		{"the other feature", linearBody(t, 0, 1), 0},
		{"a constant", linearBody(t, 0, 0), 0},
	} {
		score, err := c.body.Score(t.Context(), data)
		testkit.Must(t, err)
		testkit.Near(t, "the score of "+c.name, []float64{score}, []float64{c.want}, 1e-6)
	}
	spoilt := data.Select([]int{0, 1, 2, 3, 0})
	spoilt.Labels[4], spoilt.Weights = 1, []float64{1, 1, 1, 1, 0}
	score, err := linearBody(t, 1, 0).Score(t.Context(), spoilt)
	testkit.Must(t, err)
	testkit.Near(t, "the score with a wrong row of weight 0", []float64{score}, []float64{1}, 1e-6)
}

func TestBodiesRefuseBadInput(t *testing.T) {
	good := linearBody(t, 1, 0)
	machine := savedBody(t, rings, layerwise.Plan{Prepare: []nodes.Layer{&nodes.Standardize{}}, Output: twoLayers(nil).Output})
	for _, c := range []struct {
		body   layerwise.Body
		data   *dataset.Set
		phrase string
	}{
		{layerwise.Body{}, rings, "Model is nil"},
		{layerwise.Body{Model: good.Model, Layers: 2}, rings, "Layers is 2, but the model has 1"},
		{layerwise.Body{Model: good.Model, Layers: -1}, rings, "Layers is -1"},
		{machine, rings, "no hidden layer"},
		{good, nil, "the set is nil"},
		{good, &dataset.Set{X: rings.X}, "neither Labels nor Targets"},
		{good, toy.Waves(9, 3, 1), "takes rows of shape [2]"},
	} {
		_, err := c.body.Transfer(t.Context(), c.data, layerwise.Stage{}, layerwise.Options{})
		testkit.Fails(t, err, "Body.Transfer", c.phrase)
		_, err = c.body.Score(t.Context(), c.data)
		testkit.Fails(t, err, "Body.Score", c.phrase)
	}
	_, err := good.Score(t.Context(), rings.Select([]int{0, 1, 2}))
	testkit.Fails(t, err, "no two rows share a class")
}

func TestAFewRowsGetRandomFeaturesAndNoCentres(t *testing.T) {
	body := layerwise.Body{Model: fit(t, twoLayers(nil), layerwise.Options{})}
	m, err := body.Transfer(t.Context(), toy.Rings(6, 3, 5), layerwise.Stage{}, layerwise.Options{})
	toy.Learns(t, m, err, ringsTest, 0.1)
	layers := m.Spec().Layers
	testkit.Equal(t, nodes.Describe(layers[len(layers)-1]).Type, "fourier")
}
