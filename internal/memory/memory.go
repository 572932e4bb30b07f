// Package memory estimates what training needs, so that a run that cannot keep to its budget is refused at once.
//
// Sizes are floats, so that absurd settings cannot overflow them. The numbers of copies were fitted to measured peaks.
package memory

import (
	"cmp"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/host"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
)

const (
	// Program is what a process holds before it has any data.
	Program = 48 << 20
	// CacheShare is the part of any budget that is kept for caches. The smallest of them save the most time.
	CacheShare = 1.0 / 16
	// Small is the size of run that any budget admits: with so little at stake, a tiny one only turns the caches off.
	Small = Program + 96<<20
)

// Budget returns the bytes that a Memory setting stands for.
func Budget(bytes int64) (int64, error) {
	if bytes < 0 {
		return 0, setting.Invalid("Memory", bytes, "be positive")
	}
	return cmp.Or(bytes, host.Budget()), nil
}

// A Run is the training of some layers at once, on some rows.
type Run struct {
	Rows      int
	RowShape  []int // at the layers' input
	ValueSize int   // 4 or 8
	Outputs   int   // the width of a last layer that leaves it open
	Batch     int
	Layers    []nodes.Layer
	Frozen    int // how many of the layers, from the first, have no gradients
	// Held is the bytes that stay in memory meanwhile, which are mostly the data.
	Held float64
}

// On returns the run of some layers that take the data as it is.
func On(data *dataset.Set, layers ...nodes.Layer) Run {
	outputs := len(data.ClassNames())
	if data.Targets != nil {
		outputs = dense.RowSize(data.Targets)
	}
	return Run{
		Rows: data.Len(), RowShape: dense.RowShape(data.X), ValueSize: int(dense.Precision(data.X).Size()),
		Outputs: outputs, Layers: layers, Held: float64(len(data.X.Raw)),
	}
}

// A share is one use of memory, and how to lessen it.
type share struct {
	bytes  float64
	use    string
	remedy error
}

// shares returns the uses of memory at its peak, which comes in preparing the features or else in training.
func (r Run) shares() []share {
	const (
		rowBytes = 64 // a row's label, weight and places in several orders
		// Centres are sampled, kept, put in order, packed for products, and copied into the model.
		fixedCopies = 6
		// Weights have gradients, two moments and a best epoch, and a checkpoint holds most of that again.
		learntCopies = 16
		// A layer's outputs have workspaces and, unless it is frozen, gradients.
		batchCopies, frozenCopies = 7, 3
		// Layers are started and validated on chunks of rows.
		chunkValues, leastChunk, chunkCopies = 4 << 20, 256, 4
		// Features are standardised on a survey of the rows, with one more row for each feature that is rare.
		surveyValues, surveyCopies = 16 << 20, 5
	)
	size, rows, t := float64(r.ValueSize), float64(r.Rows), r.tally()
	chunk := min(rows*t.widest, max(chunkValues, leastChunk*t.widest))
	data := share{r.Held + rowBytes*rows, "the data", errors.New("use fewer rows or features")}
	training := []share{
		data,
		{fixedCopies * size * t.fixed, "centres or random features", setting.Errorf("lower {Centers}, or use fewer features")},
		{learntCopies * size * t.learnt, "weights", errors.New("make the layers narrower")},
		{size * (batchCopies*t.perRow + frozenCopies*t.perFrozenRow) * min(float64(r.Batch), rows), "a batch's outputs", setting.Errorf("lower {BatchSize}")},
		{chunkCopies * size * chunk, "the layers' outputs", errors.New("make the layers narrower")},
	}
	features := float64(dense.Size(r.RowShape))
	survey := min(rows*features, surveyValues+features*features)
	preparing := []share{data, {surveyCopies * size * survey, "standardising the features", errors.New("use fewer of them")}}
	if t.standardizes && total(preparing) > total(training) {
		return preparing
	}
	return training
}

func total(shares []share) (bytes float64) {
	for _, s := range shares {
		bytes += s.bytes
	}
	return bytes
}

// Need returns the bytes that the run takes with no cache.
func (r Run) Need() float64 { return Program + total(r.shares()) }

// Check returns a *[Shortfall] if the budget, in bytes, is too small for the run.
func (r Run) Check(budget int64) error {
	budget, err := Budget(budget)
	need, have := r.Need(), float64(budget)
	if err != nil || need <= Small || need <= have*(1-CacheShare) {
		return err
	}
	short := &Shortfall{Need: need / (1 - CacheShare), Budget: have}
	for _, s := range r.shares() {
		if s.bytes > short.largest.bytes {
			short.largest = s
		}
	}
	return errors.WithStack(short)
}

// A Shortfall is the error of a run that needs more bytes than its budget.
type Shortfall struct {
	Need, Budget float64
	largest      share
}

func (s *Shortfall) Error() string { return s.Unwrap().Error() }

// Unwrap returns it as an error about a setting.
func (s *Shortfall) Unwrap() error {
	return setting.Errorf("training needs {Memory} %s or more, not %.3g GiB; the largest part is for %s, so you may instead %v",
		host.GiB(s.Need), s.Budget/(1<<30), s.largest.use, s.largest.remedy)
}
