package report

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// randomMatrix has columns of falling spread, far from the origin.
func randomMatrix(rows, cols int) *mat.Dense {
	rng, x := rand.New(rand.NewPCG(1, uint64(cols))), mat.NewDense(rows, cols, nil)
	x.Apply(func(_, j int, _ float64) float64 { return 100 + rng.NormFloat64()/float64(j+1) }, x)
	return x
}

func TestPrincipalComponentsMatchGonum(t *testing.T) {
	x := randomMatrix(60, 25)
	var pc stat.PC
	if !pc.PrincipalComponents(x, nil) {
		t.Fatal("gonum found no components")
	}
	centre(x)
	got := principalComponents(x)
	var axes, scores mat.Dense
	pc.VectorsTo(&axes)
	scores.Mul(x, &axes)
	variances := pc.VarsTo(nil)
	for c, component := range got {
		want := mat.Col(nil, c, &scores)
		floats.Scale(math.Copysign(1, floats.Dot(want, component.scores)), want)
		testkit.Near(t, "scores", component.scores, want, 1e-8)
		testkit.Near(t, "share", []float64{component.share}, []float64{variances[c] / floats.Sum(variances)}, 1e-8)
	}
}

func TestGramAndAlignment(t *testing.T) {
	g := newGeometry(mat.NewDense(3, 1, []float64{7, 7, 9}))
	gram, far := g.gram(kernel.Gaussian{Sigma: 2}), math.Exp(-0.5)
	testkit.Near(t, "gram", gram.RawMatrix().Data, []float64{1, 1, far, 1, 1, far, far, far, 1}, 1e-12)
	ideal := mat.NewDense(3, 3, []float64{1, 1, 0, 1, 1, 0, 0, 0, 1})
	testkit.Near(t, "alignment and median", []float64{metrics.Alignment(gram.RawMatrix().Data, ideal.RawMatrix().Data), g.medianDistance()}, []float64{math.Sqrt(5 / (5 + 4*far*far)), 2}, 1e-12)
}

func TestLeaveOneOutMatchesRefitting(t *testing.T) {
	const n, ridge = 12, 0.1
	g, targets, k := newGeometry(randomMatrix(n, 3)), randomMatrix(n, 1), kernel.Gaussian{Sigma: 1}
	got, err := leaveOneOut(g.gram(k), ridge, targets)
	testkit.Must(t, err)
	gram, mean := g.gram(k), mat.Sum(targets)/n
	for out := range n {
		a, y := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
		for i := range n {
			if i != out {
				a.SetRow(i, gram.RawRowView(i))
				a.Set(i, out, 0)
				y.SetVec(i, targets.At(i, 0)-mean)
			}
			a.Set(i, i, a.At(i, i)+ridge)
		}
		var weights mat.VecDense
		testkit.Must(t, weights.SolveVec(a, y))
		testkit.Near(t, "prediction", got.RawRowView(out), []float64{mean + mat.Dot(&weights, gram.RowView(out))}, 1e-10)
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		mistakes []int // of 1000: the input, two hidden layers and the model
		decline  float64
		want     string
	}{
		{[]int{50, 200, 205, 210}, 1, "Layer 1 holds the model back"},
		{[]int{100, 50, 200, 210}, 9, "Layer 2 holds the model back"},
		{[]int{100, 50, 50, 150}, 1.6, "The output layer holds the model back"},
		{[]int{100, 50, 50, 150}, 4, "The training data holds the model back, rather than a layer"},
		{[]int{200, 52, 50, 51}, 1, "Layer 1 sets the limit"},
		{[]int{200, 100, 50, 51}, 1, "Layer 2 sets the limit"},
		{[]int{50, 51, 52, 52}, 1, "No layer holds the model back"},
		{[]int{200, 150, 100, 50}, 1, "No layer holds the model back"},
		{[]int{0, 0, 0, 0}, 1, "No layer holds the model back"},
	} {
		var findings []finding
		for i, name := range []string{"input", "layer 1", "layer 2", "output layer"} {
			losses := append(slices.Repeat([]float64{1}, c.mistakes[i]), make([]float64, 1000-c.mistakes[i])...)
			findings = append(findings, finding{layer: layer{name: name, parts: []nodes.Layer{&nodes.Dense{}}}, losses: losses})
		}
		if got := diagnose(findings, errorRate, c.decline).Headline; got != c.want {
			t.Errorf("%v mistakes: %q, want %q", c.mistakes, got, c.want)
		}
	}
}

func TestTicksAreRound(t *testing.T) {
	var got []string
	for _, tick := range shortTicks(-0.013, 0.087) {
		got = append(got, tick.Label)
	}
	if want := []string{"0", "0.02", "0.04", "0.06", "0.08"}; !slices.Equal(got, want) {
		t.Errorf("ticks %q, want %q", got, want)
	}
}
