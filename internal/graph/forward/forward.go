// Package forward runs layers, in inference mode, on any number of rows.
package forward

import (
	"context"
	"math/bits"
	"sync"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const (
	// maxBatch is the most rows in one graph, and batchValues the most values in one of its nodes, unless a single row has more.
	maxBatch, batchValues = 1024, 4 << 20
	// maxRowValues bounds what one row may become, so that absurd settings are an error and not an allocation.
	maxRowValues = 1 << 28
)

// A Network is safe for many goroutines. A graph's shapes are fixed, so it keeps graphs for each power of two of rows.
type Network struct {
	layers    []nodes.Layer
	dtype     tensor.Dtype
	in, out   []int
	constants *op.Constants
	graphs    []sync.Pool
	unsuited  func() error // says why no device can run it
}

type graph struct {
	program *program.Program
	padded  *tensor.Dense
}

// New returns a network whose weights may change, in place, between runs.
func New(layers []nodes.Layer, dt tensor.Dtype, rowShape []int) (*Network, error) {
	n := &Network{layers: layers, dtype: dt, in: rowShape}
	n.unsuited = sync.OnceValue(func() error { return checkForDevices(dt, layers) })
	largest := 1.0
	err := replay.Build(func() error {
		in, out, err := n.build(1)
		if err != nil {
			return err
		}
		for _, node := range replay.Below(nil, out) {
			if node == in || !node.IsVar() {
				size := 1.0 // a float, which cannot overflow
				for _, length := range node.Shape() {
					size *= float64(length)
				}
				largest = max(largest, size)
			}
		}
		if n.out = out.Shape()[1:]; out.Shape()[0] != 1 {
			return errors.Errorf("the layers make %d rows of each one", out.Shape()[0])
		}
		return nil
	})
	if err == nil && largest > maxRowValues {
		err = errors.Errorf("a layer makes %.0f values of each row, and the limit is %d", largest, maxRowValues)
	}
	if err != nil {
		return nil, err
	}
	n.graphs = make([]sync.Pool, bits.Len(uint(max(1, min(maxBatch, batchValues/largest)))))
	return n, nil
}

// Frozen returns a network whose weights never change, which lets it prepare its centres once.
func Frozen(layers []nodes.Layer, dt tensor.Dtype, rowShape []int) (*Network, error) {
	n, err := New(layers, dt, rowShape)
	if err == nil {
		n.constants = &op.Constants{}
	}
	return n, err
}

// Sharing returns another network on the same input, which shares the centres that this one has prepared.
func (n *Network) Sharing(layers ...nodes.Layer) (*Network, error) {
	other, err := New(layers, n.dtype, n.in)
	if err == nil {
		other.constants = n.constants
	}
	return other, err
}

// Shape returns the shape of one row of output.
func (n *Network) Shape() []int { return n.out }

// Batch returns the number of rows that it likes to be given at once.
func (n *Network) Batch() int { return 1 << (len(n.graphs) - 1) }

func (n *Network) build(rows int) (in, out *gorgonia.Node, err error) {
	g := gorgonia.NewGraph()
	in = gorgonia.NewTensor(g, n.dtype, 1+len(n.in), gorgonia.WithShape(dense.Batch(rows, n.in)...), gorgonia.WithName("x"))
	out, err = nodes.Inference(g).Apply(in, n.layers...)
	return in, out, err
}

// Run writes the outputs for the rows in src to dst. A frozen network uses the context's device.
func (n *Network) Run(ctx context.Context, dst, src []byte) error {
	on, err := n.device(ctx)
	if err != nil {
		return err
	}
	width := int(n.dtype.Size())
	inBytes, outBytes := width*dense.Size(n.in), width*dense.Size(n.out)
	for len(src) > 0 {
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
		rows := min(n.Batch(), len(src)/inBytes)
		if err := n.runBatch(on, dst[:rows*outBytes], src[:rows*inBytes], rows); err != nil {
			return err
		}
		dst, src = dst[rows*outBytes:], src[rows*inBytes:]
	}
	return nil
}

func (n *Network) runBatch(on device.Device, dst, src []byte, rows int) error {
	power := bits.Len(uint(rows - 1))
	g, ok := n.graphs[power].Get().(*graph)
	if !ok {
		g = &graph{padded: dense.Zeros(n.dtype, dense.Batch(1<<power, n.in)...)}
		err := replay.Build(func() error {
			in, out, err := n.build(1 << power)
			if err == nil {
				g.program = program.Compile(gorgonia.Nodes{in}, gorgonia.Nodes{out}, n.constants)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	defer n.graphs[power].Put(g)
	copyOnAllCores(g.padded.Raw, src)
	g.program.Device = on
	err := g.program.Execute(g.padded)
	if err == nil {
		copyOnAllCores(dst, g.program.Elements(0)[:len(dst)])
	}
	return err
}

// copyOnAllCores is for batches of many megabytes, which one core would keep the others waiting for.
func copyOnAllCores(dst, src []byte) {
	parallel.Spans(len(src), 4, func(from, to int) { copy(dst[from:to], src[from:to]) })
}
