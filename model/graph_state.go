package model

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const kernelName, normScaleName = "kernel", "batch_norm.γ"

// A graphState names what is saved of a graph. Things of one name are numbered in the order in which the outputs need them.
type graphState struct {
	variables  map[string]*gorgonia.Node
	statistics map[string]*tensor.Dense
	kernels    []*op.Op
	counts     map[string]int // of the tensors of each name
	refits     []*op.Op
	part       bool // the file may hold more
}

func numbered(name string, index int) string {
	if index > 0 {
		return fmt.Sprint(name, "#", index+1)
	}
	return name
}

func stateOf(output *gorgonia.Node, others gorgonia.Nodes) (graphState, error) {
	s := graphState{variables: map[string]*gorgonia.Node{}, statistics: map[string]*tensor.Dense{}, counts: map[string]int{}}
	if output == nil || slices.Contains(others, nil) || !slices.ContainsFunc(others, (*gorgonia.Node).IsVar) {
		return s, errors.New("it takes the graph's outputs and then its inputs, which are variables, none of them nil")
	}
	next := func(name string) string {
		s.counts[name]++
		return numbered(name, s.counts[name]-1)
	}
	for _, n := range replay.Below(nil, append(gorgonia.Nodes{output}, others...)...) {
		if n.IsVar() && !others.Contains(n) {
			if s.variables[next(stableName(n))] = n; !dense.IsFloat(n.Dtype()) {
				return s, errors.Errorf("the variable %q holds %v: if it is an input, say so", n.Name(), n.Dtype())
			}
		}
		if pair := replay.Statistics(gorgonia.Nodes{n}); pair != nil {
			s.statistics[next("batch_norm.mean")], s.statistics[next("batch_norm.variance")] = pair[0], pair[1]
		}
		o, ours := n.Op().(*op.Op)
		if ours && o.Kernel() != nil {
			s.kernels = append(s.kernels, o)
		}
		if ours && o.Refit != nil {
			s.refits = append(s.refits, o)
		}
	}
	return s, nil
}

// stableName drops what depends on the rest of the graph: the number that a layer's weights get, and
// the description of its input that gorgonia.BatchNorm puts before the "_γ" or "_β" of its own.
func stableName(n *gorgonia.Node) string {
	name, _ := replay.BaseName(n)
	if strings.HasSuffix(name, "_γ") || strings.HasSuffix(name, "_β") {
		return "batch_norm." + name[strings.LastIndex(name, "_")+1:]
	}
	return name
}

// series returns what is saved under one name, in order.
func series[V any](saved map[string]*V, name string) (all []*V) {
	for saved[numbered(name, len(all))] != nil {
		all = append(all, saved[numbered(name, len(all))])
	}
	return all
}

// dropCopies migrates a file of the first release, which holds a layer's tensors once for each time that it was attached.
func (s graphState) dropCopies(saved map[string]*tensor.Dense) {
	for name, count := range s.counts {
		all, distinct := series(saved, name), []*tensor.Dense(nil)
		for _, t := range all {
			if !slices.ContainsFunc(distinct, func(other *tensor.Dense) bool { return bytes.Equal(t.Raw, other.Raw) }) {
				distinct = append(distinct, t)
			}
		}
		for i := 0; !s.part && len(distinct) == count && i < len(all); i++ {
			if delete(saved, numbered(name, i)); i < count {
				saved[numbered(name, i)] = distinct[i]
			}
		}
	}
}

// addLinearMaps migrates a file of the first release, whose attached expansions have no linear map and no gain.
func (s graphState) addLinearMaps(saved map[string]*tensor.Dense) {
	for name, value := range map[string]float64{scope.HeadLinear: 0, scope.HeadGain: 1} {
		for i, absent := 0, saved[name] == nil; absent && i < s.counts[name]; i++ {
			n := s.variables[numbered(name, i)]
			saved[numbered(name, i)] = dense.From(n.Dtype(), slices.Repeat([]float64{value}, n.Shape().TotalSize()), n.Shape()...)
		}
	}
}

// matchTensors returns the function that gives the graph the file's shapes, where its own were guessed.
func (s graphState) matchTensors(saved map[string]*tensor.Dense) (refit func(), err error) {
	shapes := map[string]tensor.Shape{}
	for name, t := range s.statistics {
		shapes[name] = t.Shape()
	}
	for name, n := range s.variables {
		shapes[name] = dense.AtLeastVector(n.Shape())
	}
	refit, refitted := s.refit(saved)
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		switch t := saved[name]; {
		case t == nil:
			return nil, errors.Errorf("the graph has the tensor %q, which the file lacks", name)
		case !slices.Equal(t.Shape(), shapes[name]) && !refitted[s.variables[name]]:
			return nil, errors.Errorf("the tensor %q has shape %v in the graph, but %v in the file", name, shapes[name], t.Shape())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		if shapes[name] == nil && !s.part {
			return nil, errors.Errorf("the file has the tensor %q, which the graph lacks: to restore a part of the file, use RestorePart", name)
		}
	}
	// An output needs the scale of its last batch normalisation first, so those are numbered from the top.
	if count := s.counts[normScaleName]; count > 0 && count != len(series(saved, normScaleName)) {
		return nil, errors.New("the scales that gorgonia.BatchNorm makes cannot be told apart in a part of a file: give it variables with names")
	}
	return refit, nil
}

// refit prepares the layers that were attached with no sample for the file's shapes, and says which variables that covers.
func (s graphState) refit(saved map[string]*tensor.Dense) (commit func(), covered map[*gorgonia.Node]bool) {
	others := map[*gorgonia.Node]*tensor.Dense{}
	for name, n := range s.variables {
		if t := saved[name]; t != nil && replay.Memory(n) != nil && !slices.Equal(t.Shape(), n.Shape()) {
			others[n] = dense.As(n.Dtype(), t)
		}
	}
	var commits []func()
	covered = map[*gorgonia.Node]bool{}
	for _, o := range s.refits {
		nodes, commit := o.Refit(others)
		for _, n := range nodes {
			covered[n] = true
		}
		if commit != nil {
			commits = append(commits, commit)
		}
	}
	return func() {
		for _, commit := range commits {
			commit()
		}
	}, covered
}

// matchKernels returns the file's kernel for each op. It takes any kernels of the user's own from the graph.
func (s graphState) matchKernels(byName map[string]*kernelRecord) (map[*op.Op]kernel.Kernel, error) {
	ops, records := s.kernels, series(byName, kernelName)
	if len(ops) != len(records) || s.part {
		// Under kernel.Linear an op is an ordinary product or convolution, which a stock op may stand in for.
		linear := kernel.Name(kernel.Linear{})
		ops = slices.DeleteFunc(slices.Clone(ops), func(o *op.Op) bool { return kernel.Name(o.Kernel()) == linear })
		records = slices.DeleteFunc(records, func(r *kernelRecord) bool { return r.Type == linear })
	}
	if len(ops) > len(records) || len(ops) < len(records) && !s.part {
		return nil, errors.Errorf("the graph has %d kernel ops that are not linear, but the file has %d", len(ops), len(records))
	}
	kernels := map[*op.Op]kernel.Kernel{}
	for i, o := range ops {
		name := numbered(kernelName, i)
		k, err := decoder{Loader: Loader{Kernels: leavesOf(o.Kernel())}}.kernel(records[i], name)
		if err != nil {
			return nil, errors.Wrap(err, name)
		}
		if !kernel.Fused(k) || reflect.TypeOf(k) != reflect.TypeOf(o.Kernel()) || k.Radial() != o.Kernel().Radial() {
			return nil, errors.Errorf("%q is a %T in the graph, but a %T in the file", name, o.Kernel(), k)
		}
		kernels[o] = k
	}
	return kernels, nil
}

func leavesOf(k kernel.Kernel) []kernel.Kernel {
	if kernel.Parts(k) == nil {
		return []kernel.Kernel{k}
	}
	var leaves []kernel.Kernel
	for _, part := range kernel.Parts(k) {
		leaves = append(leaves, leavesOf(part)...)
	}
	return leaves
}
