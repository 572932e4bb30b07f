package report

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// linear returns a layer of two inputs.
func linear(weights ...float32) *nodes.Dense {
	width := len(weights) / 2
	return &nodes.Dense{Width: width, Weights: dense.Of(weights, 2, width), Bias: dense.Zeros(tensor.Float32, width)}
}

func network(t *testing.T, classes []string, layers ...nodes.Layer) *model.Model {
	t.Helper()
	m, err := model.New(model.Spec{Layers: layers, Shape: []int{2}, Classes: classes})
	testkit.Must(t, err)
	return m
}

// halves has two classes, which its first feature tells apart. The second is noise.
func halves(rows int, classes ...string) *dataset.Set {
	rng, data := rand.New(rand.NewPCG(1, 2)), &dataset.Set{Classes: classes}
	var x []float32
	for i := range rows {
		x, data.Labels = append(x, float32(4*(i%2)-2)+rng.Float32(), float32(rng.NormFloat64())), append(data.Labels, i%2)
	}
	data.X = dense.Of(x, rows, 2)
	return data
}

func measure(t *testing.T, m *model.Model, data *dataset.Set) *page {
	t.Helper()
	p, err := newPage(t.Context(), m, data, Names{})
	testkit.Must(t, err)
	return p
}

func TestFindsTheBrokenLayer(t *testing.T) {
	keep, dropSignal, collapse, readSignal, readNoise := linear(1, 0, 0, 1), linear(0, 0, 1, 1), linear(0, 0, 0, 0), linear(-1, 1, 0, 0), linear(0, 0, -1, 1)
	for _, c := range []struct {
		layers []nodes.Layer
		want   string
	}{
		{[]nodes.Layer{keep, readSignal}, "No layer holds"},
		{[]nodes.Layer{dropSignal, keep, readSignal}, "Layer 1 holds"},
		{[]nodes.Layer{keep, &nodes.Tanh{}, collapse, readSignal}, "Layer 2 holds"},
		{[]nodes.Layer{keep, readNoise}, "The output layer holds"},
		{[]nodes.Layer{readNoise}, "The output layer holds"},
	} {
		if got := measure(t, network(t, []string{"a", "b"}, c.layers...), halves(100, "a", "b")).Verdict.Headline; !strings.HasPrefix(got, c.want) {
			t.Errorf("%q, want %q", got, c.want)
		}
	}
}

func TestLayersOf(t *testing.T) {
	layers := []nodes.Layer{
		&nodes.Standardize{}, &nodes.Scale{}, &nodes.Conv{Channels: 2, Window: nodes.Same(3)}, &nodes.MaxPool{Size: 2},
		&nodes.Dense{Width: 2}, &nodes.ReLU{}, &nodes.Expansion{Kernel: kernel.Laplacian{Sigma: 3}, Width: 2},
	}
	testkit.Must(t, nodes.Sequence(layers).Start(toy.Strokes(9, 6, 1).X, rand.New(rand.NewPCG(1, 0))))
	for _, c := range []struct {
		stages []model.Stage
		ends   []int
	}{
		{[]model.Stage{{Layers: 7}}, []int{1, 4, 6, 7}},
		{[]model.Stage{{Layers: 6, Kernel: kernel.Laplacian{Sigma: 3}}, {Layers: 7}, {Layers: 7}}, []int{1, 6, 7}},
	} {
		found, err := layersOf(model.Spec{Layers: layers, Stages: c.stages, Shape: []int{1, 6, 6}, Dtype: tensor.Float32})
		testkit.Must(t, err)
		var ends []int
		for _, l := range found {
			ends = append(ends, l.end)
		}
		if next := found[len(found)-2].next; !slices.Equal(ends, c.ends) || next != (kernel.Laplacian{Sigma: 3}) {
			t.Errorf("ends %v under %v, want %v under the output layer's kernel", ends, next, c.ends)
		}
	}
}

func TestConfusionMatchesClassesByName(t *testing.T) {
	data := halves(10, "b", "a", "new")
	data.Labels[0], data.Labels[1], data.Labels[3] = 2, 0, 0
	p := measure(t, network(t, []string{"a", "b"}, linear(1, -1, 0, 0)), data)
	var counts []int
	for _, row := range p.Confusion.Rows {
		for _, c := range row.Cells {
			counts = append(counts, c.Count)
		}
	}
	if want := []int{3, 0, 0, 2, 4, 0, 0, 1, 0}; !slices.Equal(counts, want) || p.Score != "error 30.00%" {
		t.Errorf("counts %v and %s, want %v and 30%%", counts, p.Score, want)
	}
	if want := []mistake{{"b", "a", 2}, {"new", "b", 1}}; !slices.Equal(p.Confusion.Mistakes, want) {
		t.Errorf("mistakes %v, want %v", p.Confusion.Mistakes, want)
	}
	if p.SampledRows != 9 || !strings.HasPrefix(p.Verdict.Headline, "Too few rows") {
		t.Errorf("%d rows were sampled, and the verdict is %q", p.SampledRows, p.Verdict.Headline)
	}
}

func TestResidualsOfSeveralTargets(t *testing.T) {
	data := &dataset.Set{X: dense.Of([]float32{1, 10, 2, 20, 3, 30}, 3, 2), Targets: dense.Of([]float64{1, 13, 2, 23, 3, 33}, 3, 2)}
	p := measure(t, network(t, nil, linear(1, 0, 0, 1)), data)
	want := []targetFit{{"target1", "0", "0", "1.000"}, {"target2", "3", "3", "0.865"}}
	if !reflect.DeepEqual(p.Residuals.Targets, want) || p.Score != "RMSE 2.1213" || len(p.Residuals.Figures) != 4 {
		t.Errorf("%v, %s and %d figures, want %v, RMSE 2.1213 and 4", p.Residuals.Targets, p.Score, len(p.Residuals.Figures), want)
	}
}

func TestManyRowsAndClassesAreSampled(t *testing.T) {
	const rows, classes = maxScoredRows + 100, 900
	data := halves(rows)
	for i := range rows {
		data.Labels[i] = i % classes
	}
	m := network(t, data.ClassNames(), linear(make([]float32, 2*classes)...))
	scored, err := score(t.Context(), m, data)
	testkit.Must(t, err)
	s, err := newSample(t.Context(), m, scored)
	testkit.Must(t, err)
	if scored.Len() != maxScoredRows || s.someClasses != maxSampledClasses || s.rows != 23*maxSampledClasses || !slices.IsSorted(s.labels) {
		t.Errorf("scored %d rows, and sampled %d of %d classes", scored.Len(), s.rows, s.someClasses)
	}
	c := newConfusion(scored)
	if last := c.Rows[len(c.Rows)-1]; c.Omitted != classes-maxShownClasses || len(last.Cells) != maxShownClasses+1 || last.Cells[0].Count != 23 {
		t.Errorf("%d classes are omitted, and the last row is %v", c.Omitted, last)
	}
}

func TestDegenerateData(t *testing.T) {
	classifier, one := network(t, []string{"a", "b"}, linear(1, 0, 0, 1)), dense.Of([]float32{1, 2}, 1, 2)
	measure(t, classifier, &dataset.Set{X: one, Labels: []int{0}, Classes: []string{"b"}})
	measure(t, network(t, nil, linear(1, 0)), &dataset.Set{X: one, Targets: dense.Of([]float64{1}, 1, 1)})
	measure(t, network(t, nil, linear(1, 0)), &dataset.Set{X: dense.Zeros(tensor.Float32, 40, 2), Targets: dense.Zeros(tensor.Float64, 40, 1)})
	_, err := newPage(t.Context(), classifier, halves(10, "c", "d"), Names{})
	testkit.Fails(t, err, "knows none of the data's classes")
	_, err = newPage(t.Context(), classifier, &dataset.Set{X: one}, Names{})
	testkit.Fails(t, err, "Labels")
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `"></svg><script>alert(1)</script>`
	data := halves(40, markup, "b")
	spec := network(t, data.Classes, linear(0, 0, -1, 1)).Spec()
	spec.Stages = []model.Stage{{Name: markup, Layers: 1, Validated: true, Curve: []model.Epoch{{Loss: 1, Validation: 0.5}}}}
	m, err := model.New(spec)
	testkit.Must(t, err)
	var first, second strings.Builder
	for _, page := range []*strings.Builder{&first, &second} {
		testkit.Must(t, Write(t.Context(), page, m, data, Names{markup, markup}))
	}
	page := first.String()
	if strings.Contains(page, "<script") || strings.Contains(page, "ZgotmplZ") || !strings.Contains(page, "&lt;script&gt;alert(1)") {
		t.Error("the markup is not shown as text")
	}
	if got := fmt.Sprint(strings.Count(page, "<svg"), strings.Count(page, "</svg>")); got != "8 8" {
		t.Errorf("pictures open and close %s times, want 8", got)
	}
	if page != second.String() {
		t.Error("the same model and data gave two pages")
	}
}

func TestTheStrangestRowsAreShownAndSetAside(t *testing.T) {
	data := halves(400, "a", "b")
	m, err := network(t, data.Classes, linear(-1, 1, 0, 0)).Calibrate(t.Context(), data, nil)
	testkit.Must(t, err)
	for row := 10; row < 20; row++ { // each is then far out, and on the wrong side
		data.X.Float32s()[2*row] *= -float32(row * row * row)
	}
	scored, err := score(t.Context(), m, data)
	testkit.Must(t, err)
	order := dense.GreatestFirst(scored.novelties)
	testkit.Equal(t, []float64{scored.errorOn(order), scored.errorOn(order[10:])}, []float64{0.025, 0})
	s := measure(t, m, data).Strange
	testkit.Equal(t, s.Columns, []string{"column 1", "column 2"})
	first := s.Rows[0]
	testkit.Equal(t, []string{fmt.Sprint(first.Row), first.Actual, first.Answer, first.Cells[0]}, []string{"20", "b", "a", fmt.Sprintf("%.7g", data.X.Float32s()[38])})
}
