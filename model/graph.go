package model

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/archive"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	outfile "github.com/mercer/mercer/internal/output"
	"gorgonia.org/gorgonia"
)

// graphKey holds, in a graph's file, the kernel of each of its kernel ops.
const graphKey = "mercer_graph"

// SaveGraph writes all the state that some outputs are computed from to a safetensors file: every variable but the inputs,
// the running statistics of batch normalisations, and the kernels of kernel layers and ops.
// The variables among the other nodes are the inputs, and the rest are further outputs.
func SaveGraph(path string, output *gorgonia.Node, others ...*gorgonia.Node) error {
	data, err := graphBytes(output, others)
	if err == nil {
		err = outfile.Write(path, data)
	}
	return errors.Wrapf(err, "saving %s", path)
}

func graphBytes(output *gorgonia.Node, others gorgonia.Nodes) ([]byte, error) {
	state, err := stateOf(output, others)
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
	for i, o := range state.kernels {
		name := numbered(kernelName, i)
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

// RestoreGraph fills a graph from a file of [SaveGraph], and takes its nodes as that did. The graph must have been built in
// the same way, but may have another batch size or dtype, and no dropout. If it does not match the file, it is left as it was.
//
// A tape machine that is not in gorgonia.EvalMode erases gorgonia.BatchNorm's statistics when it is made, so make such a machine first.
func RestoreGraph(path string, output *gorgonia.Node, others ...*gorgonia.Node) error {
	return restore(path, output, others, false)
}

// RestorePart is [RestoreGraph] for the lower part of a network, such as the body beneath a new head.
// The file may hold more than the part, but must hold all of it.
func RestorePart(path string, top *gorgonia.Node, others ...*gorgonia.Node) error {
	return restore(path, top, others, true)
}

func restore(path string, output *gorgonia.Node, others gorgonia.Nodes, part bool) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.WithStack(err)
	}
	defer func() { _ = file.Close() }()
	contents, readErr := archive.Read(file, graphVersion)
	state, err := stateOf(output, others)
	if err = cmp.Or(readErr, err); err == nil {
		state.part = part
		err = state.restore(contents, output.Graph())
	}
	return errors.Wrap(err, path)
}

func (s graphState) restore(contents archive.Archive, g *gorgonia.ExprGraph) error {
	var records map[string]*kernelRecord
	if err := json.Unmarshal([]byte(contents.Metadata[graphKey]), &records); err != nil {
		return errors.New("the file holds no graph: for a model, use Load")
	}
	saved := contents.Tensors
	s.dropCopies(saved)
	s.addLinearMaps(saved)
	refit, tensorErr := s.matchTensors(saved)
	kernels, kernelErr := s.matchKernels(records)
	if err := cmp.Or(tensorErr, kernelErr); err != nil {
		return err
	}
	refit()
	for name, t := range s.statistics {
		copy(t.Raw, dense.As(t.Dtype(), saved[name]).Raw)
	}
	for o, k := range kernels {
		o.SetKernel(k, g)
	}
	for name, n := range s.variables {
		if err := replay.Fill(n, dense.As(n.Dtype(), saved[name])); err != nil {
			return errors.Wrapf(err, "the variable %q", name)
		}
	}
	return nil
}
