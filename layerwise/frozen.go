package layerwise

import (
	"cmp"
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A frozenGraph tracks how much of a user's graph is frozen, and the values of its nodes that the rest still needs.
type frozenGraph struct {
	session *session
	Graph
	batch   int
	perRow  map[*gorgonia.Node]bool // computed from the input, with a row for each of its rows
	frozen  map[*gorgonia.Node]bool
	sources map[*gorgonia.Node]*source
	holders map[*gorgonia.Node]*source // the source, cached or not, that each of those is a slice of
}

func newFrozenGraph(s *session, g Graph) *frozenGraph {
	f := &frozenGraph{
		session: s, Graph: g, batch: g.Input.Shape()[0],
		perRow: map[*gorgonia.Node]bool{}, frozen: map[*gorgonia.Node]bool{},
		sources: map[*gorgonia.Node]*source{}, holders: map[*gorgonia.Node]*source{},
	}
	f.divide(s.input, g.inputs())
	for _, input := range g.inputs() {
		f.frozen[input] = true
	}
	varies := map[*gorgonia.Node]bool{}
	for _, n := range replay.Below(nil, g.Output) {
		varies[n] = f.frozen[n] || slices.ContainsFunc(replay.Children(n), func(child *gorgonia.Node) bool { return varies[child] })
		f.perRow[n] = varies[n] && n.Dims() > 0 && n.Shape()[0] == f.batch && n.Dtype() == g.Input.Dtype()
	}
	return f
}

// leaves returns the nodes at which a walk down from outputs first meets one of the given kind.
func leaves(kind func(*gorgonia.Node) bool, outputs ...*gorgonia.Node) gorgonia.Nodes {
	return slices.DeleteFunc(replay.Below(kind, outputs...), func(n *gorgonia.Node) bool { return !kind(n) })
}

func (f *frozenGraph) known(n *gorgonia.Node) bool { return f.sources[n] != nil }

// part returns all that end is computed from and is not yet frozen.
func (f *frozenGraph) part(name string, end *gorgonia.Node) (*part, error) {
	outputs, err := f.compute(gorgonia.Nodes{end})
	if err != nil {
		return nil, err
	}
	p := &part{name: name, fixedBatch: f.batch, output: func(context.Context) (*source, error) { return outputs, nil }}
	inputs := leaves(f.known, end)
	for _, n := range inputs {
		p.inputs = append(p.inputs, f.sources[n])
	}
	p.build = func(s *nodes.Scope, standIns gorgonia.Nodes, _ int) (*gorgonia.Node, error) {
		copies := map[*gorgonia.Node]*gorgonia.Node{}
		for i, n := range inputs {
			copies[n] = standIns[i]
		}
		state := (*scope.State)(s)
		output, err := replay.Copy(state.Graph(), end, copies, s.Rand)
		for _, w := range f.Weights {
			if copied := copies[w]; copied != nil && !f.frozen[w] && !state.Learnables().Contains(copied) {
				state.Learn(copied)
				state.Penalize(nil, scope.Euclidean(copied))
			}
		}
		return output, err
	}
	return p, nil
}

// compute returns a source of the nodes' values, side by side in each row, so that one run serves them all.
func (f *frozenGraph) compute(outputs gorgonia.Nodes) (*source, error) {
	inputs := leaves(f.known, outputs...)
	program, err := replay.Compile(inputs, outputs, nil)
	if err != nil {
		return nil, err
	}
	all := &source{dtype: f.Input.Dtype(), shape: []int{0}, batch: f.batch}
	for _, n := range outputs {
		all.shape[0] += dense.Size(n.Shape()[1:])
	}
	var from []*source
	var buffers []*tensor.Dense
	for _, n := range inputs {
		from, buffers = append(from, f.sources[n]), append(buffers, dense.Zeros(n.Dtype(), n.Shape()...))
	}
	all.read = func(ctx context.Context, dst []byte, rows []int) error {
		for some := range slices.Chunk(rows, f.batch) {
			for i, input := range from {
				if err := cmp.Or(ctx.Err(), input.read(ctx, buffers[i].Raw, some)); err != nil {
					return err
				}
			}
			values, err := program.Run(buffers...)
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
	return all, nil
}

// freeze freezes all that cut is computed from, and caches whichever of those nodes the rest of the graph reads.
func (f *frozenGraph) freeze(ctx context.Context, name string, cut *gorgonia.Node) error {
	for _, n := range replay.Below(nil, cut) {
		f.frozen[n] = true
	}
	read := leaves(func(n *gorgonia.Node) bool { return f.frozen[n] && f.perRow[n] }, f.Output)
	needed := slices.DeleteFunc(slices.Clone(read), f.known)
	if len(needed) == 0 {
		return nil
	}
	all, err := f.compute(needed)
	if err == nil {
		all, err = f.session.cache(ctx, name, all, f.session.Stop)
	}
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
func (f *frozenGraph) divide(all *source, nodes gorgonia.Nodes) {
	start := 0
	for _, n := range nodes {
		at, size := start, dense.Size(n.Shape()[1:])*int(all.dtype.Size())
		f.sources[n] = mapped(all, n.Shape()[1:], f.batch, func(_ context.Context, dst, src []byte) error {
			for row := range slices.Chunk(src, all.rowBytes()) {
				dst = dst[copy(dst, row[at:][:size]):]
			}
			return nil
		})
		start += size
	}
}

// releaseAllBut frees the caches that no longer serve the nodes that are read, unless one of those is still computed from others.
func (f *frozenGraph) releaseAllBut(read gorgonia.Nodes) {
	live := map[*source]bool{}
	for _, n := range read {
		if holder := f.holders[n]; holder != nil && holder.release == nil {
			return
		}
		live[f.holders[n]] = true
	}
	for _, holder := range f.holders {
		if !live[holder] {
			holder.close()
		}
	}
}
