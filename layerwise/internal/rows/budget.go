package rows

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/offheap"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/host"
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
)

// A Budget shares a fit's memory between what training needs and the caches that speed it up.
type Budget struct {
	// Memory is the bytes to stay within.
	Memory int64

	data         *Data
	monitor      monitor.Monitor
	need, cached int64 // what training is expected to take, and what the caches do
	caches       []*Source
}

// NewBudget takes the Memory of layerwise.Options.
func NewBudget(bytes int64, data *Data, m monitor.Monitor) (*Budget, error) {
	bytes, err := memory.Budget(bytes)
	return &Budget{Memory: bytes, data: data, monitor: m}, err
}

// Run describes the training of some layers, above the frozen ones that lie between them and the data.
func (b *Budget) Run(frozen, trained []nodes.Layer, batch int) memory.Run {
	d := b.data
	return memory.Run{
		Rows: d.Len(), RowShape: d.Input.Shape, ValueSize: int(d.Input.Dtype.Size()), Outputs: d.Outputs,
		Layers: slices.Concat(frozen, trained), Frozen: len(frozen), Batch: batch, Held: float64(d.Bytes),
	}
}

// Reserve refuses a run that does not fit, and otherwise keeps what it needs from the caches.
func (b *Budget) Reserve(run memory.Run) error {
	if err := run.Check(b.Memory); err != nil {
		return err
	}
	b.need = max(b.need, int64(run.Need()))
	return nil
}

// fitsIn reports whether a budget of this size would have room to cache every row.
func (b *Budget) fitsIn(budget int64, rowBytes int) bool {
	// Where the estimate is small this is generous, since the collector lets the heap grow to twice what is in use.
	reserved := max(b.need, 2*b.data.Bytes+min(budget/4, 512<<20))
	return b.cached+int64(rowBytes)*int64(b.data.Len()) <= max(budget-reserved, int64(float64(budget)*memory.CacheShare))
}

// Fits reports whether there is room to cache every row of a source.
func (b *Budget) Fits(rowBytes int) bool { return b.fitsIn(b.Memory, rowBytes) }

// FitsOrWarn is [Budget.Fits] for a cache that training would be slow without.
func (b *Budget) FitsOrWarn(stage string, rowBytes int) bool {
	moreMiB := sort.Search(math.MaxInt32, func(more int) bool { return b.fitsIn(b.Memory+int64(more)<<20, rowBytes) })
	if moreMiB > 0 {
		b.monitor.Warn(stage, setting.Errorf("there is no room to keep %s of features, so every step computes them again, "+
			"which is much slower: raise {Memory} by %s",
			host.GiB(float64(rowBytes)*float64(b.data.Len())), host.GiB(float64(moreMiB)*(1<<20))))
	}
	return moreMiB == 0
}

// Cache reads every row of from once, and returns a source over the copy.
// If that does not fit, or stop is closed, it returns from.
func (b *Budget) Cache(ctx context.Context, stage string, from *Source, stop <-chan struct{}) (*Source, error) {
	const smallBytes = 4 << 20
	kept := cmp.Or(from.packed, from)
	if !b.FitsOrWarn(stage, kept.RowBytes()) {
		return from, nil
	}
	n := b.data.Len()
	size, shape := n*kept.RowBytes(), dense.Batch(n, kept.Shape)
	raw, free := []byte(nil), func([]byte) {}
	if size <= smallBytes {
		raw = dense.Zeros(from.Dtype, shape...).Raw
	} else {
		var err error
		if raw, err = offheap.Allocate(size); err != nil {
			return nil, setting.Errorf("caching (lower {Memory}): %v", err)
		}
		free = offheap.Free
	}
	b.cached += int64(size)
	cached := Stored(from.Dtype, dense.Over(from.Dtype, raw, shape...))
	if from.packed != nil {
		cached = storedHalves(raw, from.Shape)
	}
	cached = cached.then(n, from.Read) // the means behind centres are read seldom
	cached.release = func() {
		free(raw)
		b.cached -= int64(size)
	}
	b.caches = append(slices.DeleteFunc(b.caches, func(c *Source) bool { return !c.Cached() }), cached)
	for rows := range slices.Chunk(dense.Indices(n), cmp.Or(from.Batch, 1024)) {
		if halt.Asked(stop) {
			cached.Close()
			return from, nil
		}
		if err := kept.Read(ctx, raw[rows[0]*kept.RowBytes():], rows); err != nil {
			return nil, err
		}
		b.monitor.Step(stage, rows[0]+len(rows), n)
	}
	return cached, nil
}

// Close frees every cache.
func (b *Budget) Close() {
	for _, cache := range b.caches {
		cache.Close()
	}
}
