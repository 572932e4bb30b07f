package nodes_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/cores"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A workload builds one benchmark case in float32.
type workload struct {
	testkit.T
	g      *gorgonia.ExprGraph
	rng    *rand.Rand
	leaves gorgonia.Nodes
	solver gorgonia.Solver
	step   func() error // of a case that has a loop of its own
}

func (w *workload) filled(next func() float64, shape ...int) *gorgonia.Node {
	data := make([]float32, dense.Size(shape))
	for i := range data {
		data[i] = float32(next())
	}
	return replay.Variable(w.g, "input", dense.Of(data, shape...))
}

func (w *workload) uniform(shape ...int) *gorgonia.Node { return w.filled(w.rng.Float64, shape...) }

func (w *workload) leaf(shape ...int) *gorgonia.Node {
	w.leaves = append(w.leaves, w.uniform(shape...))
	return w.leaves[len(w.leaves)-1]
}

func (w *workload) normalLeaf(deviation float64, shape ...int) *gorgonia.Node {
	w.leaves = append(w.leaves, w.filled(func() float64 { return deviation * w.rng.NormFloat64() }, shape...))
	return w.leaves[len(w.leaves)-1]
}

func (w *workload) frequencies(dims, features int, sigma float64) (omega, phase *gorgonia.Node) {
	return w.filled(func() float64 { return w.rng.NormFloat64() / sigma }, dims, features),
		w.filled(func() float64 { return 2 * math.Pi * w.rng.Float64() }, features)
}

func (w *workload) oneHot(rows int) *gorgonia.Node {
	data := make([]float32, rows*10)
	for i := range rows {
		data[i*10+w.rng.IntN(10)] = 1
	}
	return replay.Variable(w.g, "labels", dense.Of(data, rows, 10))
}

func squared(n *gorgonia.Node, err error) (*gorgonia.Node, error) {
	n = gorgonia.Must(n, err)
	return op.Norms(n, n, false)
}

type peerCase struct {
	name         string
	multiplyAdds float64 // in the products that the result needs
	build        func(*workload) (*gorgonia.Node, error)
}

func gramCase(d int) peerCase {
	return peerCase{fmt.Sprint("gram-", d), 2048 * 4096 * float64(d), func(w *workload) (*gorgonia.Node, error) {
		return nodes.Gram(kernel.Gaussian{Sigma: math.Sqrt(float64(d) / 6)}, w.uniform(2048, d), w.uniform(4096, d))
	}}
}

func expandCase(d int) peerCase {
	return peerCase{fmt.Sprint("expand-", d), 3 * 512 * 4096 * float64(d+32), func(w *workload) (*gorgonia.Node, error) {
		return squared(nodes.Expand(kernel.Gaussian{Sigma: math.Sqrt(float64(d) / 6)}, w.leaf(512, d), w.leaf(4096, d), w.leaf(4096, 32)))
	}}
}

var peerCases = []peerCase{
	{"matmul", 512 * 4096 * 784, func(w *workload) (*gorgonia.Node, error) {
		return nodes.Gram(kernel.Linear{}, w.uniform(512, 784), w.uniform(4096, 784))
	}},
	gramCase(784), gramCase(16), expandCase(784), expandCase(16),
	{"rff", 5 * 512 * 5000 * 64, func(w *workload) (*gorgonia.Node, error) {
		omega, phase := w.frequencies(64, 5000, 3)
		return squared(nodes.RFFExpand(w.leaf(512, 64), omega, phase, w.leaf(5000, 64)))
	}},
	{"alignment", 2 * 1024 * 1024 * 32, func(w *workload) (*gorgonia.Node, error) {
		return nodes.Alignment(kernel.Gaussian{Sigma: 2}, w.leaf(1024, 32), nodes.Ideal{Targets: w.oneHot(1024)})
	}},
	{"poly-conv", 3 * 64 * 196 * 400 * 32, func(w *workload) (*gorgonia.Node, error) {
		k := kernel.Polynomial{Scale: 1.0 / 400, Offset: 1, Degree: 2}
		return squared(nodes.Conv2d(k, w.leaf(64, 16, 14, 14), w.leaf(32, 16, 5, 5), tensor.Shape{5, 5}, []int{2, 2}, nil, nil))
	}},
	{"rff-conv", 64 * 784 * 512 * (2*25 + 3*32), func(w *workload) (*gorgonia.Node, error) {
		omega, phase := w.frequencies(25, 512, 2)
		return squared(nodes.RFFConv2d(w.leaf(64, 1, 28, 28), omega, phase, w.leaf(512, 32), tensor.Shape{5, 5}, []int{2, 2}, nil, nil))
	}},
	{"lenet", 128 * (2*784*25*6 + 3*(100*150*16+400*120+120*84+84*10)), func(w *workload) (*gorgonia.Node, error) {
		net := nodes.Sequence{
			&nodes.Conv{Kernel: kernel.Linear{}, Channels: 6, Window: nodes.Same(5)}, &nodes.MaxPool{Size: 2}, &nodes.ReLU{},
			&nodes.Conv{Kernel: kernel.Linear{}, Channels: 16, Window: nodes.Window{Size: [2]int{5, 5}}}, &nodes.MaxPool{Size: 2}, &nodes.ReLU{},
			&nodes.Dense{Width: 120}, &nodes.ReLU{}, &nodes.Dense{Width: 84}, &nodes.ReLU{}, &nodes.Dense{Width: 10},
		}
		x := w.uniform(128, 1, 28, 28)
		scores, weights, err := nodes.Attach(net, x, x, x.Value().(*tensor.Dense), 1)
		w.leaves, w.solver = weights, &train.Adam{}
		return nodes.CrossEntropy(gorgonia.Must(scores, err), w.oneHot(128))
	}},
	{"stock-convnet", 100 * (2*784*9*32 + 3*(196*288*64+49*576*128+1152*625+6250)), func(w *workload) (_ *gorgonia.Node, err error) {
		images := &dataset.Set{X: w.uniform(100, 1, 28, 28).Value().(*tensor.Dense)}
		w.step, err = stock.New(images, 100, 1).Convnet().Dense(10).Stepper(gorgonia.NewRMSPropSolver(), false)
		return nil, err
	}},
	{"conv-block", 3 * 128 * 256 * 576 * 64, func(w *workload) (*gorgonia.Node, error) {
		x, filters := w.normalLeaf(1, 128, 64, 16, 16), w.normalLeaf(1.0/24, 64, 64, 3, 3)
		k := kernel.Polynomial{Scale: 1, Offset: 1, Degree: 2}
		squares := gorgonia.Must(nodes.Conv2d(k, x, filters, tensor.Shape{3, 3}, []int{1, 1}, nil, nil))
		norm := &nodes.BatchNorm{Mean: dense.Zeros(tensor.Float32, 64), Variance: dense.Zeros(tensor.Float32, 64)}
		out := gorgonia.Must(nodes.Training(w.g, 1).Apply(squares, &nodes.MaxPool{Size: 2}, norm))
		return op.Norms(out, w.uniform(128, 64, 8, 8), false)
	}},
	{"solve", 4096 * 4096 * (32 + 4096/3), func(w *workload) (*gorgonia.Node, error) {
		return nodes.LeaveOneOut(kernel.Gaussian{Sigma: 1}, w.uniform(4096, 32), w.uniform(4096, 1), 0.1)
	}},
}

// step returns a function that runs the case once, on a tape machine unless it has a loop of its own.
func (c peerCase) step(t testkit.T) func() {
	w := &workload{T: t, g: gorgonia.NewGraph(), rng: seeded(1)}
	out, err := c.build(w)
	testkit.Must(t, err)
	if w.step != nil {
		return func() { testkit.Must(t, w.step()) }
	}
	if w.leaves != nil {
		_, err = gorgonia.Grad(out, w.leaves...)
		testkit.Must(t, err)
	}
	var options []gorgonia.VMOpt
	if w.solver != nil {
		options = append(options, gorgonia.BindDualValues(w.leaves...))
	}
	machine := gorgonia.NewTapeMachine(w.g, options...)
	return func() {
		machine.Reset()
		testkit.Must(t, machine.RunAll())
		if w.solver != nil {
			testkit.Must(t, w.solver.Step(gorgonia.NodesToValueGrads(w.leaves)))
		}
	}
}

// BenchmarkPeer runs the cases that are compared with PyTorch. That side reports its best run, so this one does too.
func BenchmarkPeer(b *testing.B) {
	for _, c := range peerCases {
		b.Run(c.name, func(b *testing.B) {
			step := c.step(b)
			step()
			best := math.Inf(1)
			b.ReportAllocs()
			for b.Loop() {
				start := time.Now()
				step()
				best = min(best, time.Since(start).Seconds())
			}
			b.ReportMetric(best*1e3, "best-ms")
			b.ReportMetric(2*c.multiplyAdds/best/1e9, "GFLOP/s")
		})
	}
}

// BenchmarkCores estimates how the same cases would scale.
func BenchmarkCores(b *testing.B) {
	for _, c := range peerCases {
		b.Run(c.name, func(b *testing.B) { cores.Benchmark(b, c.step(b)) })
	}
}

func TestEachCaseHasAJobForManyCores(t *testing.T) {
	if testing.Short() {
		t.Skip("the cases are large")
	}
	for _, c := range peerCases {
		jobs := cores.Trace(c.step(t))
		if !slices.ContainsFunc(jobs, func(j cores.Job) bool { return j.Threads == parallel.Many }) {
			t.Errorf("%s has no job for %d threads: %v", c.name, parallel.Many, jobs)
		}
	}
}
