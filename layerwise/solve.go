package layerwise

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

// solvable returns the layer of a stage that asks to be solved.
func solvable(stage Stage, o *outputObjective) (*nodes.Expansion, error) {
	var layer *nodes.Expansion
	if len(stage.Layers) == 1 {
		layer, _ = stage.Layers[0].(*nodes.Expansion)
	}
	switch c := stage.Train; {
	case layer == nil || layer.Free || layer.Centers != nil || layer.Kernel != nil && !kernel.Fused(layer.Kernel):
		return nil, errors.New("Solve needs one nodes.Expansion, with a fused kernel and no centres of its own")
	case layer.Width != o.outputs() || layer.Count < 0:
		return nil, errors.Errorf("Width is %d and Count %d, but the data has %d classes or targets", layer.Width,
			layer.Count, o.outputs())
	case !(stage.Penalty > 0) || math.IsInf(stage.Penalty, 0):
		return nil, errors.Errorf("Penalty is %v, but Solve needs one that is positive and finite", stage.Penalty)
	case o.kind == SRS:
		return nil, errors.New("the SRS loss does not apply to a stage that is solved")
	case o.kind == Hinge || stage.Smoothing != 0 || stage.Ridge != 0 || c.Solver != nil || c.Schedule != nil ||
		c.Epochs != 0 || c.BatchSize != 0 || c.Rate != 0 || c.Patience != 0 || c.WeightDecay != 0:
		return nil, errors.New("Train, Smoothing, Ridge and the hinge loss do not apply to a stage that is solved")
	}
	return layer, nil
}

// solveOutput is trainOutput for a stage that is solved by least squares.
func (s *Stack) solveOutput(
	ctx context.Context, name string, below *source, stage Stage, o *outputObjective, _ bool,
) (result model.Stage, err error) {
	layer, err := solvable(stage, o)
	if err = cmp.Or(s.check(), err); err != nil {
		return result, err
	}
	sample, err := below.sample(ctx, s.session.head(sampleRows(below)))
	if err != nil {
		return result, err
	}
	units := &nodes.Units{Kernel: layer.Kernel, Width: 1, Centers: sample} // they start nothing but their kernel
	if err := units.Start(sample, rand.New(rand.NewPCG(s.session.seedFor(name), 1))); err != nil {
		return result, err
	}
	layer.Kernel = units.Kernel
	solve := solveExpansion[float32]
	if below.dtype == tensor.Float64 {
		solve = solveExpansion[float64]
	}
	outputs, err := solve(ctx, s.session, name, below, layer, stage.Penalty)
	if err != nil {
		return result, err
	}
	result = model.Stage{Name: name, Validated: outputs != nil || len(s.session.validation) > 0}
	if outputs == nil || len(s.session.validation) > 0 {
		network, err := forward.Frozen(stage.Layers, below.dtype, below.shape)
		if err != nil {
			return result, err
		}
		outputs = through(network, below)
	}
	_, _, err = o.judge(ctx, outputs, &result)
	result.Curve = []model.Epoch{{Loss: result.Loss, Validation: result.Error}}
	return result, err
}

// solveExpansion gives a layer its tensors.
// After an exact solve it returns each training row's leave-one-out prediction.
func solveExpansion[T simd.Float](
	ctx context.Context, s *session, name string, below *source, layer *nodes.Expansion, penalty float64,
) (leftOut *source, err error) {
	var rows []int
	p := ridge.Problem[T]{Kernel: layer.Kernel, Ridge: penalty * float64(len(s.training))}
	for _, row := range s.training {
		if s.weight(row) > 0 {
			rows, p.Weights = append(rows, row), append(p.Weights, s.weight(row))
		}
	}
	p.Targets = dense.Matrix[T](s.targetsOf(rows, func(int) float64 { return 1 }))
	p.Read = func(from, to int) (points, linear simd.Matrix[T], err error) {
		sample, err := below.sample(ctx, rows[from:to])
		return dense.Matrix[T](sample), simd.Matrix[T]{Rows: to - from}, cmp.Or(errors.WithStack(ctx.Err()), err)
	}
	var solution ridge.Solution[T]
	room := s.budget() / 3
	if exact := len(rows) <= ridge.ExactRows[T](room); exact && cmp.Or(layer.Count, len(rows)) >= len(rows) {
		var predictions simd.Matrix[T]
		solution, predictions, err = p.Exact(&linalg.Cholesky[T]{})
		byRow := dense.Zeros(below.dtype, s.rows, layer.Width)
		for i := range predictions.Rows {
			copy(dense.Matrix[T](byRow).Row(rows[i]), predictions.Row(i))
		}
		leftOut = stored(below.dtype, byRow)
	} else {
		const usual = 6000
		centers := cmp.Or(layer.Count, max(1, min(usual, ridge.MostUnknowns(room))))
		solution, err = descend(s, name, p, min(len(rows), centers))
	}
	if err != nil {
		return nil, err
	}
	layer.Count, layer.Bias = solution.Alpha.Rows, dense.Zeros(below.dtype, layer.Width)
	layer.Centers = dense.Of(solution.Centers.Data, layer.Count, solution.Centers.Cols)
	layer.Alpha = dense.Of(solution.Alpha.Data, layer.Count, layer.Width)
	return leftOut, nil
}

// descend takes at least one step, even if it is asked to stop.
func descend[T simd.Float](s *session, name string, p ridge.Problem[T], centers int) (ridge.Solution[T], error) {
	d := &ridge.Descent[T]{Problem: p}
	d.Visit = func(done, most int) error {
		s.report(name, train.Progress{Step: done, Steps: most})
		return nil
	}
	err := d.Start(centers)
	for err == nil && !d.Done() && (d.Steps == 0 || !halt.Asked(s.Stop)) {
		err = d.Step()
	}
	if err != nil {
		return ridge.Solution[T]{}, err
	}
	return d.Solution(), nil
}
