package opencl_test

import (
	"context"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/gpu"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/opencl"
	"github.com/mercer/mercer/tabular"
	"github.com/mercer/mercer/train"
	"golang.org/x/sync/errgroup"
	"gorgonia.org/tensor"
)

// A spy counts the rows that each product of its device is given.
type spy struct {
	device.Device
	block, times, transposed int
}

type spied struct {
	device.Gram[float32]
	*spy
}

func (s *spy) Gram(k kernel.Kernel, centers matrix) (device.Gram[float32], error) {
	g, err := s.Device.Gram(k, centers)
	return spied{g, s}, err
}

func (s spied) Block(dst matrix, x device.Rows[float32]) error {
	s.block += x.Len
	return s.Gram.Block(dst, x)
}

func (s spied) Times(dst matrix, x device.Rows[float32], a matrix) error {
	s.times += x.Len
	return s.Gram.Times(dst, x, a)
}

func (s spied) TransposeTimes(dst matrix, x device.Rows[float32], b matrix) error {
	s.transposed += x.Len
	return s.Gram.TransposeTimes(dst, x, b)
}

type fit func(context.Context, *dataset.Set) (*model.Model, error)

func fitTable(ctx context.Context, data *dataset.Set) (*model.Model, error) {
	return tabular.Fit(ctx, data, tabular.Config{})
}

func fitKMLP(k kernel.Kernel) fit {
	return func(ctx context.Context, data *dataset.Set) (*model.Model, error) {
		return kmlp.Fit(ctx, data, kmlp.Config{Kernel: k})
	}
}

func solve(ctx context.Context, data *dataset.Set) (*model.Model, error) {
	output := layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Count: 300}}, Solve: true, Penalty: 1e-5}
	return layerwise.Fit(ctx, data, layerwise.Plan{Output: output}, layerwise.Options{})
}

// noisyWaves has an error that rounding does not decide.
func noisyWaves(rows int, seed uint64) *dataset.Set {
	data := toy.Waves(rows, 4, seed)
	for i, noise := range random(seed+10, rows, 2).Data {
		data.Targets.Float64s()[i] += 0.3 * float64(noise)
	}
	return data
}

func TestAFitIsAsGoodAsOnTheProcessor(t *testing.T) {
	const rows = 1200
	for name, c := range map[string]struct {
		fit
		descends bool
	}{"table": {fitTable, true}, "solved": {solve, true}, "greedy": {fitKMLP(nil), false}} {
		t.Run(name, func(t *testing.T) {
			on := &spy{Device: open(t, cramped)}
			data, test := noisyWaves(rows, 1), noisyWaves(500, 2)
			got, err := c.fit(device.With(t.Context(), on), data)
			testkit.Must(t, err)
			want, err := c.fit(t.Context(), data)
			testkit.Must(t, err)
			testkit.Near(t, "the error, over the processor's", []float64{toy.Error(t, got, test) / toy.Error(t, want, test)}, []float64{1}, 0.02)
			if c.descends && min(on.times, on.transposed) < 2*rows || !c.descends && on.block < rows {
				t.Errorf("the device was given too few rows: %+v", on)
			}
		})
	}
}

func values(predictions []model.Prediction) (all []float64) {
	for _, p := range predictions {
		all = append(all, p.Values...)
	}
	return all
}

func TestAModelPredictsOnEitherFromManyGoroutines(t *testing.T) {
	d, data := gpu.Open(t, 0), toy.Rings(1500, 3, 1)
	m, err := fitKMLP(nil)(t.Context(), data)
	testkit.Must(t, err)
	var group errgroup.Group
	ctx, results := opencl.WithDevice(t.Context(), d), make([][]model.Prediction, 6)
	for i := range results {
		group.Go(func() (err error) {
			results[i], err = m.Predict([]context.Context{ctx, t.Context()}[i%2], data.X)
			return err
		})
	}
	testkit.Must(t, group.Wait())
	want := toy.Values(t, m, data)
	for i, result := range results {
		testkit.Near(t, "the probabilities", values(result), want, []float64{1e-3, 0}[i%2])
	}
	if d.Busy() == 0 {
		t.Error("the device was not used")
	}

	d.Close()
	_, err = m.Predict(ctx, data.X)
	testkit.Fails(t, err, "has been closed")
	testkit.Equal(t, toy.Values(t, m, data), want)
}

// cauchy is a kernel of one's own, and overlap one that is not fused.
type (
	cauchy  struct{}
	overlap struct{ kernel.General }
)

func (cauchy) Radial() bool                         { return true }
func (cauchy) At(r2 float64) (value, slope float64) { return 1 / (1 + r2), -1 / (1 + r2) / (1 + r2) }
func (overlap) Between(x, y, _ []float64) float64   { return x[0] * y[0] }

// unusable is a device that a refusal must come before.
type unusable struct{ device.Device }

func TestWhatADeviceCannotComputeIsRefusedBeforeTraining(t *testing.T) {
	ctx, data := device.With(t.Context(), unusable{}), toy.Rings(90, 3, 1)
	quiet := layerwise.Options{Progress: func(layerwise.Progress) { t.Error("training has begun") }}
	for name, k := range map[string]kernel.Kernel{
		"cauchy": kernel.Relative{Kernel: kernel.Sum{kernel.Gaussian{Sigma: 1}, cauchy{}}}, "overlap": overlap{},
	} {
		plan := layerwise.Plan{Output: layerwise.Stage{
			Layers: []nodes.Layer{&nodes.Dense{Width: 2}, &nodes.Expansion{Kernel: k, Count: 5, Free: true}}, Train: train.Config{Epochs: 1},
		}}
		_, err := layerwise.Fit(ctx, data, plan, quiet)
		testkit.Fails(t, err, name, "only the kernels of package kernel")
		m, err := layerwise.Fit(t.Context(), data, plan, layerwise.Options{})
		testkit.Must(t, err)
		_, err = m.Predict(ctx, data.X)
		testkit.Fails(t, err, name, "on the processor")
	}
	_, err := fitKMLP(cauchy{})(ctx, data)
	testkit.Fails(t, err, "cauchy")

	data.X = dense.As(tensor.Float64, data.X)
	for _, fit := range []fit{fitTable, solve, fitKMLP(nil)} {
		_, err := fit(ctx, data)
		testkit.Fails(t, err, "float32")
	}
}

func TestTooLittleMemorySaysHowMuchIsNeeded(t *testing.T) {
	_, err := solve(opencl.WithDevice(t.Context(), gpu.Open(t, cramped)), toy.Waves(600, 3000, 1))
	testkit.Fails(t, err, "too little memory for rows of 3000 features", "Memory of 0.02 GiB")
	_, err = open(t, 0).Gram(kernel.Linear{}, random(1, 1, 300000))
	testkit.Fails(t, err, "at most 262128 features")
}
