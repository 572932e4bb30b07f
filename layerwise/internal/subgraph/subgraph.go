// Package subgraph cuts a user's graph into parts to train, and freezes them in turn.
package subgraph

import (
	"cmp"
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Graph tracks how much of a user's graph is frozen, and the values of its nodes that the rest still needs.
type Graph struct {
	output  *gorgonia.Node
	weights gorgonia.Nodes
	dtype   tensor.Dtype
	batch   int
	perRow  map[*gorgonia.Node]bool // computed from the input, with a row for each of its rows
	frozen  map[*gorgonia.Node]bool
	sources map[*gorgonia.Node]*rows.Source
	holders map[*gorgonia.Node]*rows.Source // the source, cached or not, that each of those is a slice of
}

// New returns a graph of which only the inputs are frozen. A row of data holds the values of each input in turn.
func New(data *rows.Source, inputs gorgonia.Nodes, output *gorgonia.Node, weights gorgonia.Nodes) *Graph {
	f := &Graph{
		output: output, weights: weights, dtype: data.Dtype, batch: inputs[0].Shape()[0],
		perRow: map[*gorgonia.Node]bool{}, frozen: map[*gorgonia.Node]bool{},
		sources: map[*gorgonia.Node]*rows.Source{}, holders: map[*gorgonia.Node]*rows.Source{},
	}
	f.divide(data, inputs)
	for _, input := range inputs {
		f.frozen[input] = true
	}
	all := replay.Below(nil, output)
	varies := replay.Above(all, inputs...)
	for _, n := range all {
		f.perRow[n] = varies[n] && n.Dims() > 0 && n.Shape()[0] == f.batch && n.Dtype() == f.dtype
	}
	return f
}

// leaves returns the nodes at which a walk down from outputs first meets one of the given kind.
func leaves(kind func(*gorgonia.Node) bool, outputs ...*gorgonia.Node) gorgonia.Nodes {
	return slices.DeleteFunc(replay.Below(kind, outputs...), func(n *gorgonia.Node) bool { return !kind(n) })
}

func (f *Graph) known(n *gorgonia.Node) bool { return f.sources[n] != nil }

// Part returns all that some nodes are computed from and is not yet frozen. Its output is their rows, side by side.
func (f *Graph) Part(name string, ends gorgonia.Nodes) *trainer.Part {
	outputs := f.compute(ends)
	p := &trainer.Part{Name: name, FixedBatch: f.batch, Output: func(context.Context) (*rows.Source, error) { return outputs, nil }}
	inputs := leaves(f.known, ends...)
	for _, n := range inputs {
		p.Inputs = append(p.Inputs, f.sources[n])
	}
	p.Build = func(s *nodes.Scope, fed gorgonia.Nodes, _ int) (_ *gorgonia.Node, err error) {
		copies := map[*gorgonia.Node]*gorgonia.Node{}
		for i, n := range inputs {
			copies[n] = fed[i]
		}
		state := (*scope.State)(s)
		replay.Copy(state.Graph(), copies, ends...)
		for _, w := range f.weights {
			if copied := copies[w]; copied != nil && !f.frozen[w] && !state.Learnables().Contains(copied) {
				state.Learn(copied)
				state.Penalize(nil, scope.Euclidean(copied))
			}
		}
		if len(ends) == 1 {
			return copies[ends[0]], nil
		}
		flat := make(gorgonia.Nodes, len(ends))
		for i, end := range ends {
			if flat[i], err = op.Flatten(copies[end]); err != nil {
				return nil, err
			}
		}
		return op.Concat(flat...)
	}
	return p
}

// compute returns a source of the nodes' values, side by side in each row, so that one run serves them all.
func (f *Graph) compute(outputs gorgonia.Nodes) *rows.Source {
	inputs := leaves(f.known, outputs...)
	frozen := program.Compile(inputs, outputs, nil)
	all := &rows.Source{Dtype: f.dtype, Shape: []int{0}, Batch: f.batch}
	for _, n := range outputs {
		all.Shape[0] += dense.Size(n.Shape()[1:])
	}
	var from []*rows.Source
	var buffers []*tensor.Dense
	for _, n := range inputs {
		from, buffers = append(from, f.sources[n]), append(buffers, dense.Zeros(n.Dtype(), n.Shape()...))
	}
	all.Read = func(ctx context.Context, dst []byte, rows []int) error {
		for some := range slices.Chunk(rows, f.batch) {
			for i, input := range from {
				if err := cmp.Or(ctx.Err(), input.Read(ctx, buffers[i].Raw, some)); err != nil {
					return err
				}
			}
			values, err := frozen.Run(buffers...)
			if err != nil {
				return err
			}
			for row := range some {
				for _, value := range values {
					size := len(value.Raw) / f.batch
					dst = dst[copy(dst, value.Raw[row*size:][:size]):]
				}
			}
		}
		return nil
	}
	return all
}

// Freeze freezes all that a cut is computed from, and caches whichever of those nodes the rest of the graph reads.
func (f *Graph) Freeze(cut gorgonia.Nodes, cache func(*rows.Source) (*rows.Source, error)) error {
	for _, n := range replay.Below(nil, cut...) {
		f.frozen[n] = true
	}
	read := leaves(func(n *gorgonia.Node) bool { return f.frozen[n] && f.perRow[n] }, f.output)
	needed := slices.DeleteFunc(slices.Clone(read), f.known)
	if len(needed) == 0 {
		return nil
	}
	all, err := cache(f.compute(needed))
	if err != nil {
		return err
	}
	f.divide(all, needed)
	for _, n := range needed {
		f.holders[n] = all
	}
	f.releaseAllBut(read)
	return nil
}

// divide makes a source for each of some nodes, whose values lie side by side in the rows of all.
func (f *Graph) divide(all *rows.Source, nodes gorgonia.Nodes) {
	start := 0
	for _, n := range nodes {
		at, size := start, dense.Size(n.Shape()[1:])*int(all.Dtype.Size())
		f.sources[n] = all.Map(n.Shape()[1:], f.batch, func(_ context.Context, dst, src []byte) error {
			for row := range slices.Chunk(src, all.RowBytes()) {
				dst = dst[copy(dst, row[at:][:size]):]
			}
			return nil
		})
		start += size
	}
}

// releaseAllBut frees the caches that no longer serve the nodes that are read, unless one of those is still computed from others.
func (f *Graph) releaseAllBut(read gorgonia.Nodes) {
	live := map[*rows.Source]bool{}
	for _, n := range read {
		if holder := f.holders[n]; holder != nil && !holder.Cached() {
			return
		}
		live[f.holders[n]] = true
	}
	for _, holder := range f.holders {
		if !live[holder] {
			holder.Close()
		}
	}
}
