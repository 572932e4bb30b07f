package skn

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
)

// lengthLimit returns a layer that draws each row smoothly in to at most twice the median length of the prepared rows.
// A polynomial of one far row would otherwise decide the scale of its whole layer, and leave all other rows alike.
func (d design) lengthLimit(ctx context.Context, prepare []nodes.Layer) (nodes.Layer, error) {
	const limit, sampled = 2, 2000
	rng := random.New(d.Seed, random.Sample)
	x := d.data.Select(rng.Perm(d.data.Len())[:min(sampled, d.data.Len())]).X
	prepared, features := dense.Clone(x), dense.RowSize(x)
	if prepare = nodes.Clone(prepare); len(prepare) > 0 {
		if err := nodes.Sequence(prepare).Start(x, rng); err != nil {
			return nil, err
		}
		network, err := forward.New(prepare, x.Dtype(), []int{features})
		if err == nil {
			features = dense.Size(network.Shape())
			prepared = dense.Zeros(x.Dtype(), dense.Len(x), features)
			err = network.Run(ctx, prepared.Raw, x.Raw)
		}
		if err != nil {
			return nil, err
		}
	}
	var squares []float64
	for row := range slices.Chunk(dense.Float64s(prepared), features) {
		if square := floats.Dot(row, row); square > 0 {
			squares = append(squares, square)
		}
	}
	slices.Sort(squares)
	median := append(squares, 1)[len(squares)/2] // 1 if every row is zero
	return &nodes.LRN{Radius: features, Bias: 1, Alpha: 1 / (limit * limit * median), Beta: 0.5}, nil
}
