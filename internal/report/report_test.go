package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/summary"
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
		if got := measure(t, network(t, []string{"a", "b"}, c.layers...), halves(100, "a", "b")).Layers.Diagnosis.Headline; !strings.HasPrefix(got, c.want) {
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
	if want := []int{3, 0, 0, 2, 4, 0, 0, 1, 0}; !slices.Equal(counts, want) || p.Scores[0][1][1] != "30.00%" {
		t.Errorf("counts %v and %s, want %v and 30%%", counts, p.Scores[0][1], want)
	}
	if want := []mistake{{"b", "a", 2}, {"new", "b", 1}}; !slices.Equal(p.Confusion.Mistakes, want) {
		t.Errorf("mistakes %v, want %v", p.Confusion.Mistakes, want)
	}
	if p.Layers.Rows != 9 || !strings.HasPrefix(p.Verdict.Headline, "Too few rows") {
		t.Errorf("%d rows were sampled, and the verdict is %q", p.Layers.Rows, p.Verdict.Headline)
	}
}

func TestResidualsOfSeveralTargets(t *testing.T) {
	data := &dataset.Set{X: dense.Of([]float32{1, 10, 2, 20, 3, 30}, 3, 2), Targets: dense.Of([]float64{1, 13, 2, 23, 3, 33}, 3, 2)}
	p := measure(t, network(t, nil, linear(1, 0, 0, 1)), data)
	testkit.Equal(t, p.Scores[0][1][:2], []string{"RMSE", "2.1213"})
	testkit.Equal(t, p.Scores[1][2], []string{"target2", "3", "3 (8.165)", "3 (6.6667)", "0.8650 (0.0000)"})
	testkit.Equal(t, len(p.Residuals), 4)
}

func TestManyRowsAndClassesAreSampled(t *testing.T) {
	const rows, classes = 20700, 900
	data := halves(rows)
	for i := range rows {
		data.Labels[i] = i % classes
	}
	m := network(t, data.ClassNames(), linear(make([]float32, 2*classes)...))
	scored, err := score(t.Context(), m, data)
	testkit.Must(t, err)
	s, err := newSample(t.Context(), m, scored)
	testkit.Must(t, err)
	if scored.Len() != rows || s.someClasses != maxSampledClasses || s.rows != 23*maxSampledClasses || !slices.IsSorted(s.labels) {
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
	if got := fmt.Sprint(strings.Count(page, "<svg"), strings.Count(page, "</svg>")); got != "10 10" {
		t.Errorf("pictures open and close %s times, want 10", got)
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
	table := measure(t, m, data).Strange.Rows.Table
	testkit.Equal(t, table[0][4:], []string{"column 1", "column 2"})
	testkit.Equal(t, slices.Delete(table[1], 1, 2)[:4], []string{"20", "b", "a", fmt.Sprintf("%.7g", data.X.Float32s()[38])})
}

func TestTheVerdictComesFirstAndTheLayersLastAndFolded(t *testing.T) {
	data := halves(400, "ok", "fraud")
	for row := 101; row < 400; row += 2 {
		data.Labels[row] = 0
	}
	spec := network(t, data.Classes, &nodes.Dense{Width: 2, Weights: linear(0, 0.1, 0, 0).Weights, Bias: dense.Of([]float32{2, 0}, 2)}).Spec()
	for stage, want := range map[string]int{"network": 1, "blend": 0} {
		spec.Stages = []model.Stage{{Name: stage, Layers: 1}}
		m, err := model.New(spec)
		testkit.Must(t, err)
		var page strings.Builder
		testkit.Must(t, Write(t.Context(), &page, m, data, Names{}))
		rest := page.String()
		for _, phrase := range []string{`class="verdict useless"`, "finds none of the 50 rows", "ROC curve", "Calibration", "What drives", "Where the model is worst"} {
			var found bool
			if _, rest, found = strings.Cut(rest, phrase); !found {
				t.Fatalf("%q is missing, or out of order", phrase)
			}
		}
		testkit.Equal(t, []int{strings.Count(rest, "<details>"), strings.Count(page.String(), "holds the model back")}, []int{want, want})
	}
}

func TestTheWorstSliceAndRowsAreFound(t *testing.T) {
	data, _ := toy.Tables(t, "town,size,price", 300, 301, func(i int, rng *rand.Rand) string {
		return fmt.Sprintf("%c,%.3f,%.3f", 'a'+i%3, rng.Float64(), []float64{0.1, 0.1, 5}[i%3]*rng.NormFloat64())
	})
	layer := &nodes.Dense{Width: 1, Weights: dense.Zeros(tensor.Float32, 4, 1), Bias: dense.Zeros(tensor.Float32, 1)}
	m, err := model.New(model.Spec{Layers: []nodes.Layer{layer}, Shape: []int{4}, Schema: data.Schema})
	testkit.Must(t, err)
	w := measure(t, m, data).Worst
	testkit.Equal(t, append(w.Slices[len(w.Slices)-1][:3], w.Mistakes.Table[12][4]), []string{"town", "c", "100", "c"})
}

func TestAForecastMustBeatRepeatingTheFirstDate(t *testing.T) {
	data := &dataset.Set{X: halves(400).X}
	var targets []float64
	for row := range 400 { // two shops, whose sales hardly move
		data.Groups, data.Times, targets = append(data.Groups, row%2), append(data.Times, float64(row/2)), append(targets, 4*float64(row%2)-1.5+math.Sin(float64(row))/20)
	}
	data.Targets = dense.Of(targets, 400)
	m := network(t, nil, linear(1, 0))
	if p := measure(t, m, data); p.Verdict.Grade != summary.Doubtful || len(p.Residuals) != 3 {
		t.Errorf("%+v, with %d plots", p.Verdict, len(p.Residuals))
	}
	data.Times = nil
	testkit.Equal(t, measure(t, m, data).Verdict.Grade, summary.Good)
}
