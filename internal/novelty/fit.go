package novelty

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/mixture"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/internal/privacy"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// FewestRows is the least on which a row can rank above 95% of the others.
const FewestRows = 20

// A Sample is the rows that a detector is fitted to.
type Sample struct {
	// Subset returns some of them, with their groups and times.
	Subset func(ctx context.Context, rows []int) (*dataset.Set, error)
	// Held are rows that the network was not trained on. Without them, or if no hidden layer is probed, folds of Training calibrate.
	Training, Held []int
}

// SampleOf returns the sample of a set's rows that have some weight.
func SampleOf(data *dataset.Set) Sample {
	subset := func(_ context.Context, rows []int) (*dataset.Set, error) { return data.Select(rows), nil }
	return Sample{Subset: subset, Training: task.Counted(data.Len(), data.Weights)}
}

// Unlabelled returns a set with targets of 0 in place of its own, which makes rows that have none a valid set.
func Unlabelled(data *dataset.Set) *dataset.Set {
	if data.Len() == 0 {
		return data
	}
	return &dataset.Set{X: data.X, Targets: dense.Zeros(tensor.Float32, data.Len()), Weights: data.Weights, Groups: data.Groups, Times: data.Times}
}

type skipKey struct{}

// Skip returns a context whose fits get no detector. It is for a model that has one already, or is only scored and thrown away.
func Skip(ctx context.Context) context.Context { return context.WithValue(ctx, skipKey{}, true) }

// Fit returns a detector, or nil if there are too few distinct rows.
func Fit(ctx context.Context, n Network, s Sample) (*Detector, error) {
	const mostRows, mostHeld = 5000, 2000
	if len(s.Training) < FewestRows || ctx.Value(skipKey{}) != nil {
		return nil, nil
	}
	places, err := n.places()
	if err != nil {
		return nil, err
	}
	if len(places) == 1 {
		s.Held = nil
	}
	rows := mostRows
	if s.Held != nil {
		rows -= mostHeld
	}
	training, err := n.features(ctx, places, s, s.Training, rows)
	if err != nil {
		return nil, err
	}
	f := fitting{places: places}
	if s.Held == nil {
		err = f.crossValidate(training)
	} else if err = f.fit(training.X, dense.Indices(training.Len())); err == nil {
		var held *dataset.Set
		if held, err = n.features(ctx, places, s, s.Held, mostHeld); err == nil {
			f.measure(held.X)
		}
	}
	if err != nil || !f.suffices() {
		return nil, errors.Wrap(err, "fitting the novelty detector")
	}
	d := f.calibrate()
	d.Checksum = d.checksum(n)
	return d, nil
}

// features returns the set of what the places see of at most so many rows, side by side.
func (n Network) features(ctx context.Context, places []place, s Sample, rows []int, most int) (*dataset.Set, error) {
	const mostValues, chunkValues = 12 << 20, 1 << 20
	var probes []Probe
	for _, p := range places {
		probes = append(probes, p.Probe)
	}
	network, err := forward.Frozen([]nodes.Layer{tapped{n.Layers, probes}}, n.Dtype, n.Shape)
	if err != nil {
		return nil, err
	}
	width := dense.Size(network.Shape())
	rows = random.Subset(slices.Clone(rows), min(most, max(10*FewestRows, mostValues/width)))
	all, done := &dataset.Set{X: dense.Zeros(n.Dtype, len(rows), width)}, 0
	for chunk := range slices.Chunk(rows, max(1, chunkValues/dense.Size(n.Shape))) {
		some, err := s.Subset(ctx, chunk)
		if err == nil {
			err = network.Run(ctx, dense.Rows(all.X, done, done+len(chunk)).Raw, dense.As(n.Dtype, some.X).Raw)
		}
		if err != nil {
			return nil, err
		}
		all.Groups, all.Times, done = append(all.Groups, some.Groups...), append(all.Times, some.Times...), done+len(chunk)
	}
	if dense.FirstNonFinite(all.X) >= 0 {
		return nil, errors.New("a row holds NaN or infinity, or the network overflows on it")
	}
	return all, nil
}

// A fitting is the latest probes, and the distances of all the rows that were measured.
type fitting struct {
	places    []place
	probes    []Probe
	distances [][]float64
}

// crossValidate holds out folds until enough rows have been measured. It keeps the last fold's probes, which have seen
// as many rows as the others. But a forecast needs those of the latest rows.
func (f *fitting) crossValidate(data *dataset.Set) error {
	const folds, enough = 4, 1000
	for fold := 0; fold < folds && len(f.distances) < enough; fold++ {
		training, held, _ := holdout.Fold(Unlabelled(data), folds, fold, 0) // with too few blocks it gives no rows
		if err := f.fit(data.X, training); err != nil {
			return err
		}
		if f.probes == nil {
			break
		}
		f.measure(dense.Select(data.X, held))
	}
	switch {
	case !f.suffices() && (data.Groups != nil || data.Times != nil): // they are too few, or too uneven, to fill the folds
		f.distances = nil
		return f.crossValidate(&dataset.Set{X: data.X})
	case data.IsSeries():
		return f.fit(data.X, dense.Indices(data.Len()))
	}
	return nil
}

func (f *fitting) suffices() bool { return f.probes != nil && len(f.distances) >= FewestRows }

// fit leaves no probes if there are too few distinct rows.
func (f *fitting) fit(x *tensor.Dense, rows []int) error {
	if rows, f.probes = privacy.Distinct(x, rows, nil), nil; len(rows) < mixture.FewestRows {
		return nil
	}
	random.Shuffle(rows, random.Fixed())
	fit, first := fitPlace[float64], 0
	if x.Dtype() == tensor.Float32 {
		fit = fitPlace[float32]
	}
	for _, p := range f.places {
		m, err := fit(x, rows, first, p)
		if err != nil {
			return err
		}
		p.Mixture, first = *m, first+p.features
		f.probes = append(f.probes, p.Probe)
	}
	return nil
}

func fitPlace[T simd.Float](x *tensor.Dense, rows []int, first int, p place) (*mixture.Mixture, error) {
	return mixture.Fit(dense.Matrix[T](x).Sub(0, first, dense.Len(x), p.features).Select(rows), p.Settings)
}

func (f *fitting) measure(x *tensor.Dense) {
	if x.Dtype() == tensor.Float32 {
		f.distances = append(f.distances, measure(f.probes, dense.Matrix[float32](x))...)
	} else {
		f.distances = append(f.distances, measure(f.probes, dense.Matrix[float64](x))...)
	}
}

func measure[T simd.Float](probes []Probe, x simd.Matrix[T]) [][]float64 {
	distances, column, first := make([][]float64, x.Rows), make([]T, x.Rows), 0
	for _, p := range probes {
		mixture.NewMeter[T](&p.Mixture).Distances(column, x.Sub(0, first, x.Rows, dense.Len(p.Axes)))
		for i, distance := range column {
			distances[i] = append(distances[i], float64(distance))
		}
		first += dense.Len(p.Axes)
	}
	return distances
}

// calibrate standardises each probe's log distance, and finds the quantiles of the score.
func (f *fitting) calibrate() *Detector {
	// With a sharpness above 1, a probe that finds a row strange outweighs one that finds it plain.
	const sharpness, leastDeviation, mostKnots, rounding = 1.5, 0.1, 199, 0.005
	d, scores := &Detector{Probes: f.probes, Rows: len(f.distances)}, make([]float64, len(f.distances))
	for j := range d.Probes {
		for i, row := range f.distances {
			scores[i] = math.Log1p(row[j])
		}
		mean, deviation := stat.MeanStdDev(scores, nil)
		d.Probes[j].Power = sharpness / max(deviation, leastDeviation)
		d.Probes[j].Offset = -mean * d.Probes[j].Power
	}
	for i, row := range f.distances {
		scores[i] = d.score(row)
	}
	slices.Sort(scores)
	// Each knot lies a little above its score, and above the one before, so that rounding cannot reorder rows that tie.
	for i, knots := 1, min(mostKnots, d.Rows); i <= knots; i++ {
		d.Knots = append(d.Knots, scores[i*(d.Rows+1)/(knots+1)-1]+rounding*(1+float64(i)/float64(knots)))
	}
	return d
}
