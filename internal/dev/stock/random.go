package stock

import (
	"math/rand/v2"

	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Random returns a random network of stock ops, from images to a matrix. The same seed gives
// the same network at any batch size. With flawed, it also has the ops that the tape machine gets wrong, or cannot differentiate.
func Random(dt tensor.Dtype, batch int, seed uint64, flawed bool) *Network {
	rng := rand.New(rand.NewPCG(seed, 1))
	shape := []int{batch, 1 + rng.IntN(5), 5 + rng.IntN(6), 5 + rng.IntN(6)}
	x := gorgonia.NewTensor(gorgonia.NewGraph(), dt, len(shape), gorgonia.WithShape(shape...), gorgonia.WithName("x"))
	n := &Network{Input: x, Top: x, rng: rng, flawed: flawed}
	n.anyConv()
	for range rng.IntN(4) {
		n.anyOf(n.imageMoves())
	}
	n.anyOf(n.flattenings())
	for range rng.IntN(4) {
		n.anyOf(n.matrixMoves())
	}
	return n.Dense(2 + rng.IntN(3))
}

// Noise returns standard normal rows for the input.
func (n *Network) Noise(rows int, rng *rand.Rand) *tensor.Dense {
	values := make([]float64, rows*dense.Size(n.Input.Shape()[1:]))
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return dense.From(n.Input.Dtype(), values, dense.Batch(rows, n.Input.Shape()[1:])...)
}

type move = func()

func (n *Network) anyOf(moves []move) { moves[n.rng.IntN(len(moves))]() }

func (n *Network) between(low, high int) int { return low + n.rng.IntN(high-low+1) }

func (n *Network) number(x float64) *gorgonia.Node {
	if n.Input.Dtype() == tensor.Float32 {
		return gorgonia.NewConstant(float32(x))
	}
	return gorgonia.NewConstant(x)
}

func (n *Network) anyConv() {
	shape := n.Top.Shape()
	size, pad := tensor.Shape{n.between(1, 3), n.between(1, 3)}, []int{n.between(1, 2), n.between(1, 2)}
	stride, dilation := []int{n.between(1, 2), 1}, []int{1, 1}
	if shape[3] > 2 {
		dilation[1] = n.between(1, 2)
	}
	n.then(gorgonia.Conv2d(n.Top, n.glorot(n.between(2, 6), shape[1], size[0], size[1]), size, pad, stride, dilation))
}

// Bias adds a random value for each channel.
func (n *Network) Bias() *Network { return n.bias(0.3) }

// ZeroBias adds a value for each channel, which starts at 0.
func (n *Network) ZeroBias() *Network { return n.bias(0) }

func (n *Network) bias(deviation float64) *Network {
	return n.then(gorgonia.Auto(gorgonia.BroadcastAdd, n.Top, n.weight(0, deviation, []int{1, n.Top.Shape()[1], 1, 1}[:n.Top.Dims()]...)))
}

func (n *Network) activation() {
	type function = func(*gorgonia.Node) (*gorgonia.Node, error)
	positive := func(f function) function {
		return func(x *gorgonia.Node) (*gorgonia.Node, error) {
			return f(must(gorgonia.Add(must(gorgonia.Square(x)), n.number(0.5))))
		}
	}
	bounded := func(f function) function {
		return func(x *gorgonia.Node) (*gorgonia.Node, error) { return f(must(gorgonia.Tanh(x))) }
	}
	all := []function{
		gorgonia.Rectify, gorgonia.Tanh, gorgonia.Sigmoid, gorgonia.Softplus, gorgonia.Mish, gorgonia.Sin, gorgonia.Cos, gorgonia.Neg, gorgonia.Abs,
		bounded(gorgonia.Exp), bounded(gorgonia.Expm1), bounded(gorgonia.Cube),
		positive(gorgonia.Log), positive(gorgonia.Sqrt), positive(gorgonia.Inverse),
		positive(func(x *gorgonia.Node) (*gorgonia.Node, error) { return gorgonia.Pow(x, n.number(0.7)) }),
		func(x *gorgonia.Node) (*gorgonia.Node, error) { return gorgonia.LeakyRelu(x, 0.1) },
	}
	if n.flawed {
		all = append(all, positive(gorgonia.Log2), positive(gorgonia.InverseSqrt))
	}
	n.then(all[n.rng.IntN(len(all))](n.Top))
}

func (n *Network) anyPool(pool func(*gorgonia.Node, tensor.Shape, []int, []int) (*gorgonia.Node, error)) {
	size := n.between(2, 3)
	n.then(pool(n.Top, tensor.Shape{size, size}, one, []int{n.between(1, 2), 2}))
}

func (n *Network) imageMoves() []move {
	moves := []move{
		n.activation,
		func() { n.anyConv(); n.Bias() },
		func() { n.anyConv(); n.Norm().ReLU() },
		func() {
			if n.Conv(16).Bias().ReLU(); min(n.Top.Shape()[2], n.Top.Shape()[3]) >= 4 {
				n.Pool()
			}
		},
		func() { n.anyConv(); n.anyPool(gorgonia.MaxPool2D) },
		func() { n.Residual() },
		func() { in := n.Top; n.then(gorgonia.Concat(1, n.Conv(2).Top, in)) },
		func() { n.then(gorgonia.Transpose(n.Top, 0, 1, 3, 2)) },
		func() { n.then(gorgonia.Upsample2D(n.Top, 2)) },
	}
	if !n.flawed {
		return moves
	}
	return append(moves,
		func() { n.anyPool(gorgonia.AveragePool2D) },
		func() {
			n.then(gorgonia.GroupNorm(n.Conv(4).Top, n.weight(1, 0.1, 1, 4, 1, 1), n.weight(0, 0.1, 1, 4, 1, 1), 2, 4, 1e-5))
		},
	)
}

func (n *Network) flattenings() []move {
	moves := []move{
		func() {},
		func() { n.then(gorgonia.Mean(n.Top, 3)) },
		n.attention,
	}
	if n.flawed {
		moves = append(moves,
			func() { n.then(gorgonia.Sum(n.Top, 2)) },
			func() { n.then(gorgonia.Max(n.Conv(3).Top, 1)) },
			func() { n.then(gorgonia.GlobalAveragePool2D(n.Top)) },
			func() { n.then(gorgonia.Tensordot([]int{1}, []int{0}, n.Top, n.glorot(n.Top.Shape()[1], 3))) },
		)
	}
	for i, flatten := range moves {
		moves[i] = func() { flatten(); n.Dense(n.between(4, 9)) }
	}
	return moves
}

// attention takes each channel for a step of a sequence.
func (n *Network) attention() {
	shape := n.Top.Shape()
	steps := must(gorgonia.Reshape(must(gorgonia.Tanh(n.Top)), tensor.Shape{shape[0], shape[1], shape[2] * shape[3]}))
	scores := must(gorgonia.BatchedMatMul(steps, must(gorgonia.Transpose(must(gorgonia.Sin(steps)), 0, 2, 1))))
	n.then(gorgonia.BatchedMatMul(must(gorgonia.SoftMax(must(gorgonia.Mul(scores, n.number(0.1))))), steps))
}

func (n *Network) matrixMoves() []move {
	// with combines the top with another function of it.
	with := func(combine func(a, b *gorgonia.Node) (*gorgonia.Node, error), of func(*gorgonia.Node) (*gorgonia.Node, error)) move {
		return func() { in := n.Top; n.then(combine(in, must(of(n.Dense(in.Shape()[1]).Top)))) }
	}
	moves := []move{
		n.activation,
		func() { n.Dense(n.between(4, 20)).Bias().activation() },
		func() { n.Dense(n.between(4, 20)).Norm() },
		func() { n.then(gorgonia.Mul(n.Top, must(gorgonia.Transpose(n.glorot(5, n.Top.Shape()[1]))))) },
		func() { n.then(gorgonia.SoftMax(n.Top)) },
		func() { n.then(gorgonia.LogSoftMax(n.Top)) },
		func() { n.then(gorgonia.Slice(n.Dense(7).Top, nil, gorgonia.S(1, 5))) },
		func() { n.then(gorgonia.BroadcastSub(n.Top, must(gorgonia.Mean(n.Top, 1)), nil, []byte{1})) },
		func() {
			n.then(gorgonia.BroadcastHadamardProd(n.Top, n.weight(1, 0.3, n.Top.Shape()[1]), nil, []byte{0}))
		},
		with(gorgonia.HadamardProd, gorgonia.Sigmoid), with(gorgonia.Sub, gorgonia.Tanh),
		with(gorgonia.HadamardDiv, func(x *gorgonia.Node) (*gorgonia.Node, error) { return gorgonia.Exp(must(gorgonia.Tanh(x))) }),
	}
	if !n.flawed {
		return moves
	}
	return append(moves,
		func() { n.Dropout(0.3) },
		func() { n.then(gorgonia.Slice(n.Dense(8).Top, nil, gorgonia.S(0, 8, 2))) },
		func() {
			picks := gorgonia.NewConstant(tensor.New(tensor.WithBacking([]int{2, 0, 2, 1})), gorgonia.WithName("picks"))
			n.then(gorgonia.ByIndices(n.Top, n.Input.Graph().AddNode(picks), 1))
		},
		with(gorgonia.MaxBetween, gorgonia.Neg), with(gorgonia.MinBetween, gorgonia.Neg),
	)
}
