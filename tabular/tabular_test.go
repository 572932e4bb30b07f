package tabular_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/tabular"
	"gorgonia.org/tensor"
)

type options = layerwise.Options

// tight is so little memory that the kernel matrix of 2000 rows is not kept whole.
const tight = 8 << 20

func fit(t *testing.T, data *dataset.Set, o options) *model.Model {
	t.Helper()
	m, err := tabular.Fit(t.Context(), data, tabular.Config{Options: o})
	testkit.Must(t, err)
	return m
}

func fileOf(t *testing.T, m *model.Model) []byte {
	t.Helper()
	file, err := m.Bytes()
	testkit.Must(t, err)
	return file
}

// tables writes rows 0 to 299 as a training file, and as many more as a test file.
func tables(t *testing.T, header string, row func(i int, rng *rand.Rand) string) (training, test *dataset.Set) {
	t.Helper()
	return toy.Tables(t, header, 300, 600, row)
}

func TestColumnsAsTheyCome(t *testing.T) {
	type row = func(i int, rng *rand.Rand) string
	// with puts a column of its own before two that decide the class.
	with := func(cell row) row {
		return func(i int, rng *rand.Rand) string {
			a, b := rng.NormFloat64(), rng.NormFloat64()
			return fmt.Sprintf("%s,%.3f,%.3f,%v", cell(i, rng), math.Exp(3*a), b, a > b)
		}
	}
	for name, c := range map[string]struct {
		row   row
		limit float64
	}{
		"many categories": {with(func(_ int, rng *rand.Rand) string { return fmt.Sprint("shop ", rng.IntN(100)) }),
			0.07},
		"later dates": {with(func(i int, _ *rand.Rand) string {
			return time.Date(2020, 1, i+i/300*900, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		}), 0.07},
		"a wild cell": {func(i int, rng *rand.Rand) string {
			a, b := rng.NormFloat64(), rng.NormFloat64()
			return fmt.Sprintf("0,%.3f,%.3f,%v", a+map[int]float64{7: 1e9}[i], b, a > b)
		}, 0.04},
		"a telling gap": {func(i int, rng *rand.Rand) string {
			cell := map[bool]string{true: fmt.Sprintf("%.2f", rng.NormFloat64())}[i%3 > 0]
			return fmt.Sprintf("%s,%.3f,%.3f,%v", cell, rng.Float64(), rng.Float64(), cell == "")
		}, 0},
		"a gap beside the mean": {func(i int, rng *rand.Rand) string {
			cell := []string{"1", "2", "3", ""}[i%4]
			return fmt.Sprintf("%s,%.3f,%.3f,%v", cell, rng.Float64(), rng.Float64(), cell == "")
		}, 0},
		"a tick or a blank": {func(i int, rng *rand.Rand) string {
			cell := []string{"1", ""}[i%2]
			return fmt.Sprintf("%s,%.3f,%.3f,%v", cell, rng.Float64(), rng.Float64(), cell == "")
		}, 0},
		"twelve cycles": {func(_ int, rng *rand.Rand) string {
			a := rng.Float64()
			return fmt.Sprintf("%.4f,%.3f,%.3f,%.3f", a, rng.Float64(), rng.Float64(),
				math.Sin(24*math.Pi*a)+0.1*rng.NormFloat64())
		}, 0.25},
	} {
		t.Run(name, func(t *testing.T) {
			data, test := tables(t, "a,b,c,label", c.row)
			toy.Learns(t, fit(t, data, options{}), nil, test, c.limit)
		})
	}
}

func TestARegressionIgnoresIdleColumnsAndKnowsItsErrors(t *testing.T) {
	data, test := toy.Waves(300, 12, 1), toy.Waves(500, 12, 2)
	data.X = dense.As(tensor.Float64, data.X)
	m := fit(t, data, options{})
	toy.Learns(t, m, nil, test, 1.2)
	blend := m.Stages()[len(m.Stages())-1]
	testkit.Near(t, "the RMSE on rows left out, over the test's", []float64{blend.Error / toy.Error(t, m, test)},
		[]float64{1}, 0.5)
	if spec := m.Spec(); spec.Calibration == nil || spec.Ranges == nil || spec.Dtype != tensor.Float64 {
		t.Errorf("the model has the calibration %v, ranges %v and dtype %v", spec.Calibration, spec.Ranges, spec.Dtype)
	}
}

func TestNoiseGetsItsBaseRateAndAWarning(t *testing.T) {
	data, test := tables(t, "a,b,label", func(_ int, rng *rand.Rand) string {
		return fmt.Sprint(rng.Float32(), ",", rng.Float32(), ",", rng.IntN(4) == 0)
	})
	var warnings string
	m := fit(t, data, options{Progress: func(p layerwise.Progress) { warnings += p.Warning }})
	values, loss := toy.Values(t, m, test), 0.0
	for i, label := range test.Labels {
		loss -= math.Log(values[2*i+label]) / float64(test.Len())
	}
	testkit.AtMost(t, "the log loss", loss, 0.62) // the base rate's is about 0.56
	if !strings.Contains(warnings, "learnt next to nothing") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestAnExtremeTargetIsNamed(t *testing.T) {
	data := toy.Waves(100, 2, 1)
	dense.Floats[float64](data.Targets)[2*41+1] = 99999
	var warnings string
	fit(t, data, options{Progress: func(p layerwise.Progress) { warnings += p.Warning }})
	if strings.Count(warnings, "has the target") != 1 || !strings.Contains(warnings, "row 42 has the target 99999") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestWeightsSetTheOdds(t *testing.T) {
	// Each point comes once with each class, so only the weights can say which is likelier.
	data := &dataset.Set{X: dense.Zeros(tensor.Float32, 200, 1)}
	for i := range 200 {
		dense.Floats[float32](data.X)[i] = float32(i / 100)
		data.Labels, data.Weights = append(data.Labels, i%2), append(data.Weights, float64(1+2*(i%2)*(i/100)))
	}
	ends := data.Select([]int{0, 199})
	testkit.Near(t, "under row weights", toy.Values(t, fit(t, data, options{}), ends),
		[]float64{0.5, 0.5, 0.25, 0.75}, 0.07)
}

func TestARowOfNoWeightIsLeftOut(t *testing.T) {
	data := toy.Waves(200, 2, 1)
	data.Weights = slices.Repeat([]float64{1}, 200)
	data.Weights[3], dense.Floats[float64](data.Targets)[6] = 0, -1e9
	toy.Learns(t, fit(t, data, options{}), nil, toy.Waves(200, 2, 2), 1)
}

func TestRowsMayBeHeldOut(t *testing.T) {
	data, test := toy.Rings(240, 3, 1), toy.Rings(150, 3, 2)
	for _, o := range []options{{Holdout: 90}, {Validation: toy.Rings(90, 3, 3)}} {
		toy.Learns(t, fit(t, data, o), nil, test, 0.03)
	}
}

func TestTinyAndDegenerateTablesFit(t *testing.T) {
	constant := toy.Waves(30, 2, 1)
	clear(dense.Floats[float64](constant.Targets))
	repeated := toy.Rings(4, 2, 1).Select(slices.Repeat([]int{0, 1, 2, 3}, 40))
	toy.Learns(t, fit(t, constant, options{}), nil, constant, 1e-6)
	toy.Learns(t, fit(t, repeated, options{}), nil, repeated, 0)
	for _, rows := range []int{2, 3, 7} {
		data := toy.Rings(rows, 2, 1)
		toy.Learns(t, fit(t, data, options{}), nil, data, 1)
	}
}

func TestAStoppedFitResumesToTheSameBits(t *testing.T) {
	data, path := toy.Rings(2000, 3, 1), filepath.Join(t.TempDir(), "checkpoint")
	for row := 0; row < data.Len(); row += 10 {
		data.Labels[row] = (data.Labels[row] + 1) % 3 // noise, so that little remains to be fitted
	}
	whole := fit(t, data, options{Memory: tight})
	toy.Learns(t, whole, nil, toy.Rings(500, 3, 2), 0.02)

	stop, stopped := make(chan struct{}), false
	o := options{Memory: tight, Checkpoint: path, CheckpointEvery: time.Nanosecond, Stop: stop}
	o.Progress = func(p layerwise.Progress) {
		if p.Stage == "directions 2, solving" && !stopped {
			stopped = true
			close(stop)
		}
	}
	toy.Learns(t, fit(t, data, o), nil, toy.Rings(500, 3, 2), 0.05)
	o.Stop, o.Progress = nil, func(p layerwise.Progress) {
		if p.Epochs > 0 && strings.HasPrefix(p.Stage, "columns") {
			t.Errorf("%s is learnt again", p.Stage)
		}
	}
	if !stopped || !bytes.Equal(fileOf(t, fit(t, data, o)), fileOf(t, whole)) {
		t.Errorf("the resumed run differs from a whole one, or was not stopped (%v)", stopped)
	}
	o.Seed = 1
	_, err := tabular.Fit(t.Context(), data, tabular.Config{Options: o})
	testkit.Fails(t, err, "other data or settings")
}

func TestStoppingKeepsAModelAndCancellingDoesNot(t *testing.T) {
	data := toy.Rings(200, 2, 1)
	toy.Learns(t, fit(t, data, options{Stop: halt.Now()}), nil, toy.Rings(200, 2, 2), 0.1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := tabular.Fit(ctx, data, tabular.Config{Options: options{Progress: func(layerwise.Progress) { cancel() }}})
	testkit.Fails(t, err, "canceled")
}

func TestTheBitsDoNotDependOnTheCores(t *testing.T) {
	data := toy.Rings(1200, 3, 1)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := fileOf(t, fit(t, data, options{Seed: 5}))
	runtime.GOMAXPROCS(32)
	if !bytes.Equal(one, fileOf(t, fit(t, data, options{Seed: 5}))) {
		t.Error("the models differ")
	}
}

func TestOneRowIsPredictedAsInABatch(t *testing.T) {
	data := toy.Waves(1100, 3, 1)
	m, rows := fit(t, data, options{Stop: halt.Now()}), data.Select([]int{0, 1})
	testkit.Near(t, "the prediction", toy.Values(t, m, rows.Select([]int{0})), toy.Values(t, m, rows)[:2], 1e-2)
}

func TestTheCodingServesAnyPlan(t *testing.T) {
	data := toy.Rings(300, 3, 1)
	coding, err := tabular.Coding(data)
	testkit.Must(t, err)
	m, err := layerwise.Fit(t.Context(), data, layerwise.Plan{
		Prepare: []nodes.Layer{coding},
		Output:  layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{}}, Solve: true, Penalty: 1e-4},
	}, options{})
	toy.Learns(t, m, err, toy.Rings(300, 3, 2), 0.03)
}

func TestWhatDoesNotApplyIsAnError(t *testing.T) {
	rings, flat := toy.Rings(40, 2, 1), toy.Rings(40, 2, 1)
	clear(flat.X.Raw)
	for want, c := range map[string]struct {
		data *dataset.Set
		options
	}{
		"images, not a table": {toy.Strokes(20, 6, 1), options{}},
		"no column varies":    {flat, options{}},

		"too few to train on":    {rings, options{Holdout: 39}},
		"Holdout does not apply": {rings, options{Holdout: 5, Validation: rings}},
		"training data lacks":    {rings, options{Validation: toy.Rings(9, 3, 1)}},
		"its rows have shape":    {rings, options{Validation: toy.Waves(9, 3, 1)}},
		"without a Checkpoint":   {rings, options{CheckpointEvery: time.Second}},
		"but must be positive":   {rings, options{Memory: -1}},
		"the other has targets":  {rings, options{Validation: toy.Waves(9, 2, 1)}},
	} {
		_, err := tabular.Fit(t.Context(), c.data, tabular.Config{Options: c.options})
		testkit.Fails(t, err, want)
	}
}

func TestValidationWeightsAreChecked(t *testing.T) {
	for _, weight := range []float64{math.NaN(), -5} {
		validation := toy.Rings(9, 2, 2)
		validation.Weights = append(slices.Repeat([]float64{1}, 8), weight)
		_, err := tabular.Fit(t.Context(), toy.Rings(40, 2, 1), tabular.Config{Options: options{Validation: validation}})
		testkit.Fails(t, err, "the validation data", "a weight must be finite and not negative")
	}
}

// Most of the words are too rare for the machines' codes, so only the additive term can learn them.
func TestTextIsLearntByItsWords(t *testing.T) {
	rng := random.New(1, random.Sample)
	messages := func(n int) io.Reader {
		text := "message,topic\n"
		for i := range n {
			for range 8 {
				word := rng.IntN(200)*2 + i%2
				if rng.IntN(5) == 0 {
					word ^= 1
				}
				text += fmt.Sprintf("w%c%c ", 'a'+word/20, 'a'+word%20)
			}
			text += fmt.Sprintf(",%d\n", i%2)
		}
		return strings.NewReader(text)
	}
	data, _, err := dataset.Decode("train", messages(800), dataset.Options{})
	testkit.Must(t, err)
	test, _, err := data.Schema.Decode("test", messages(1000), dataset.Options{})
	testkit.Must(t, err)
	m, err := tabular.Fit(t.Context(), data, tabular.Config{})
	testkit.Must(t, err)
	wrong, err := m.Evaluate(t.Context(), test)
	testkit.Must(t, err)
	testkit.AtMost(t, "the error, of which 0.033 is unavoidable", wrong, 0.09)
}
