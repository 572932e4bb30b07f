package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/archive"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	outfile "github.com/mercer/mercer/internal/output"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// graphKey holds, in a graph's file, the kernel of each of its kernel ops.
const graphKey = "mercer_graph"

// SaveGraph writes all the state that output is computed from to a safetensors file: every variable but the inputs,
// the running statistics of batch normalisations, and the kernels of kernel layers and ops.
func SaveGraph(path string, output *gorgonia.Node, inputs ...*gorgonia.Node) error {
	data, err := graphBytes(output, inputs)
	if err == nil {
		err = outfile.Write(path, data)
	}
	return errors.Wrapf(err, "saving %s", path)
}

func graphBytes(output *gorgonia.Node, inputs gorgonia.Nodes) ([]byte, error) {
	state, err := stateOf(output, inputs)
	if err != nil {
		return nil, err
	}
	e, kernels := encoder{maps.Clone(state.statistics)}, map[string]*kernelRecord{}
	for name, n := range state.variables {
		if n.Value() == nil {
			return nil, errors.Errorf("the variable %q has no value: if it is an input, say so", name)
		}
		if e.tensors[name], err = op.Tensor(n.Value()); err != nil {
			return nil, errors.Wrapf(err, "the variable %q", name)
		}
	}
	for name, o := range state.kernels {
		if kernels[name], err = e.kernel(o.Kernel(), name); err != nil {
			return nil, err
		}
	}
	text, err := json.Marshal(kernels)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return archive.Archive{Version: graphVersion, Metadata: map[string]string{graphKey: string(text)}, Tensors: e.tensors}.Bytes()
}

// RestoreGraph fills a graph from a file of [SaveGraph]. The graph must have been built in the same way, but may have
// another batch size or dtype, and no dropout. If it does not match the file, it is left as it was.
//
// A tape machine that is not in gorgonia.EvalMode erases gorgonia.BatchNorm's statistics when it is made, so make such a machine first.
func RestoreGraph(path string, output *gorgonia.Node, inputs ...*gorgonia.Node) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.WithStack(err)
	}
	defer func() { _ = file.Close() }()
	contents, err := archive.Read(file, graphVersion)
	if err == nil {
		err = restoreGraph(contents, output, inputs)
	}
	return errors.Wrap(err, path)
}

func restoreGraph(contents archive.Archive, output *gorgonia.Node, inputs gorgonia.Nodes) error {
	var records map[string]*kernelRecord
	if err := json.Unmarshal([]byte(contents.Metadata[graphKey]), &records); err != nil {
		return errors.New("the file holds no graph: for a model, use Load")
	}
	state, err := stateOf(output, inputs)
	if err != nil {
		return err
	}
	kernels, kernelErr := state.matchKernels(records)
	if err := cmp.Or(state.matchTensors(contents.Tensors), kernelErr); err != nil {
		return err
	}
	for name, t := range state.statistics {
		copy(t.Raw, dense.As(t.Dtype(), contents.Tensors[name]).Raw)
	}
	for name, k := range kernels {
		state.kernels[name].SetKernel(k, output.Graph())
	}
	for name, n := range state.variables {
		if err := fill(n, dense.As(n.Dtype(), contents.Tensors[name])); err != nil {
			return errors.Wrapf(err, "the variable %q", name)
		}
	}
	return nil
}

// fill writes over a variable's elements, which a layer or a machine may share.
func fill(n *gorgonia.Node, saved *tensor.Dense) error {
	own, err := op.Tensor(n.Value())
	given, isTensor := n.Value().(*tensor.Dense)
	switch {
	case err == nil && (!isTensor || own == given):
		copy(own.Raw, saved.Raw)
		return nil
	case n.IsScalar():
		return gorgonia.Let(n, saved.Get(0))
	}
	return gorgonia.Let(n, saved)
}

// A graphState names what is saved of a graph. Things of one name are numbered in the order in which the output needs them.
type graphState struct {
	variables  map[string]*gorgonia.Node
	statistics map[string]*tensor.Dense
	kernels    map[string]*op.Op
}

func stateOf(output *gorgonia.Node, inputs gorgonia.Nodes) (graphState, error) {
	s := graphState{map[string]*gorgonia.Node{}, map[string]*tensor.Dense{}, map[string]*op.Op{}}
	if output == nil || len(inputs) == 0 || slices.Contains(inputs, nil) {
		return s, errors.New("it takes the graph's output and then its inputs, none of them nil")
	}
	counts := map[string]int{}
	numbered := func(name string) string {
		if counts[name]++; counts[name] > 1 {
			return fmt.Sprint(name, "#", counts[name])
		}
		return name
	}
	for _, n := range replay.Below(inputs.Contains, output) {
		if inputs.Contains(n) {
			continue
		}
		if n.IsVar() {
			s.variables[numbered(stableName(n))] = n
		}
		if pair := replay.Statistics(gorgonia.Nodes{n}); pair != nil {
			s.statistics[numbered("batch_norm.mean")], s.statistics[numbered("batch_norm.variance")] = pair[0], pair[1]
		}
		if o, ours := n.Op().(*op.Op); ours && o.Kernel() != nil {
			s.kernels[numbered("kernel")] = o
		}
	}
	return s, nil
}

// stableName drops what depends on the rest of the graph: the number that a layer's weights get, and
// the description of its input that gorgonia.BatchNorm puts before the "_γ" or "_β" of its own.
func stableName(n *gorgonia.Node) string {
	name := n.Name()
	if strings.HasSuffix(name, "_γ") || strings.HasSuffix(name, "_β") {
		return "batch_norm." + name[strings.LastIndex(name, "_")+1:]
	}
	if base := strings.TrimRight(name, "0123456789"); strings.HasSuffix(base, "#") {
		return strings.TrimSuffix(base, "#")
	}
	return name
}

func (s graphState) matchTensors(saved map[string]*tensor.Dense) error {
	shapes := map[string]tensor.Shape{}
	for name, t := range s.statistics {
		shapes[name] = t.Shape()
	}
	for name, n := range s.variables {
		if shapes[name] = n.Shape(); n.IsScalar() {
			shapes[name] = tensor.Shape{1}
		}
		if !dense.IsFloat(n.Dtype()) {
			return errors.Errorf("the variable %q holds %v: if it is an input, say so", name, n.Dtype())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		switch t := saved[name]; {
		case t == nil:
			return errors.Errorf("the graph has the tensor %q, which the file lacks", name)
		case !slices.Equal(t.Shape(), shapes[name]):
			return errors.Errorf("the tensor %q has shape %v in the graph, but %v in the file", name, shapes[name], t.Shape())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		if shapes[name] == nil {
			return errors.Errorf("the file has the tensor %q, which the graph lacks", name)
		}
	}
	return nil
}

// matchKernels takes any kernels of the user's own from the graph.
func (s graphState) matchKernels(records map[string]*kernelRecord) (map[string]kernel.Kernel, error) {
	if len(records) != len(s.kernels) {
		return nil, errors.Errorf("the graph has %d kernel ops, but the file has %d", len(s.kernels), len(records))
	}
	kernels := map[string]kernel.Kernel{}
	for name, o := range s.kernels {
		k, err := decoder{Loader: Loader{Kernels: leavesOf(o.Kernel())}}.kernel(records[name], name)
		if err != nil {
			return nil, errors.Wrap(err, name)
		}
		if !kernel.Fused(k) || reflect.TypeOf(k) != reflect.TypeOf(o.Kernel()) || k.Radial() != o.Kernel().Radial() {
			return nil, errors.Errorf("%q is a %T in the graph, but a %T in the file", name, o.Kernel(), k)
		}
		kernels[name] = k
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
