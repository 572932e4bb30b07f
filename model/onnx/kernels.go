package onnx

import (
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// pairs is each row of x with each of some centres.
type pairs struct {
	*graph
	x, centers value
	original   *tensor.Dense // the centres
	gains      []value       // multiply both sides; each has one element, or one for each feature
	bias       value         // if there is one, it is added to each centre's inner products
	distances  value         // squared; kept once they are computed, for the other parts of a sum or product
}

// compare pairs the rows of a matrix with the centres, which it flattens.
func (g *graph) compare(x value, centers *tensor.Dense) *pairs {
	flat := g.weights(centers, dense.Len(centers), dense.RowSize(centers))
	return &pairs{graph: g, x: x, centers: flat, original: centers}
}

// with returns the pairs under a further gain.
func (p *pairs) with(gain value) *pairs {
	scaled := *p
	scaled.gains, scaled.distances = append(slices.Clip(p.gains), gain), ""
	return &scaled
}

func (p *pairs) scale(rows value) value {
	for _, gain := range p.gains {
		rows = p.op("Mul", rows, gain)
	}
	return rows
}

func (p *pairs) innerProducts() value {
	products := p.op("MatMul", p.scale(p.x), p.transpose(p.scale(p.centers), 1, 0))
	if p.bias == "" {
		return products
	}
	// Only a fused kernel has a bias, and then each gain is one number.
	return p.op("Add", products, p.scale(p.scale(p.bias)))
}

// squaredDistances first moves the origin among the centres, because ‖x‖² − 2x·c + ‖c‖² cancels badly far from it.
func (p *pairs) squaredDistances() value {
	if p.distances != "" {
		return p.distances
	}
	middle := make([]float64, dense.RowSize(p.original))
	compute.ChooseOrigin(middle, dense.Matrix[float64](dense.As(tensor.Float64, p.original)))
	origin := p.doubles(middle)
	x := p.scale(p.op("Sub", p.x, origin))
	centers := p.transpose(p.scale(p.op("Sub", p.centers, origin)), 1, 0)
	squares := func(rows value, axis int) value {
		return p.node("", "ReduceSumSquare", []value{rows}, intsAttribute("axes", axis))
	}
	sum := p.op("Add", p.op("Add", p.op("MatMul", x, p.times(centers, -2)), squares(x, 1)), squares(centers, 0))
	p.distances = p.op("Abs", sum) // rounding can leave a distance of 0 just below it
	return p.distances
}

// gram returns the kernel's value for each pair.
func (p *pairs) gram(k kernel.Kernel) (value, error) {
	switch k := k.(type) {
	case kernel.Sum:
		return p.join("Add", kernel.Parts(k))
	case kernel.Product:
		return p.join("Mul", kernel.Parts(k))
	case kernel.Scaled:
		gram, err := p.gram(k.Kernel)
		return p.times(gram, k.Factor), err
	case kernel.Stretched:
		return p.with(p.scalar(1 / k.Length)).gram(k.Kernel)
	case *nodes.LearntBandwidth:
		logs := p.weights(rowMajor(k.LogLength), dense.Len(k.LogLength))
		return p.with(p.op("Exp", p.op("Neg", logs))).gram(k.Kernel)
	case *nodes.Spherical:
		return p.onSphere(k).gram(k.Kernel)
	case kernel.Polynomial:
		base := p.plus(p.times(p.innerProducts(), k.Scale), k.Offset)
		return p.op("Pow", base, p.scalar(float64(k.Degree))), nil
	}
	return p.named(k)
}

func (p *pairs) join(op string, parts []kernel.Kernel) (value, error) {
	total, err := p.gram(parts[0])
	if err != nil || len(parts) == 1 {
		return total, err
	}
	rest, err := p.join(op, parts[1:])
	return p.op(op, total, rest), err
}

// named is gram for the kernels that have no setting but a bandwidth.
func (p *pairs) named(k kernel.Kernel) (value, error) {
	sigma, _ := kernel.Sigma(k)
	distances := func(factor float64) value { return p.times(p.op("Sqrt", p.squaredDistances()), factor/sigma) }
	decay := func(s value) value { return p.op("Exp", p.op("Neg", s)) }
	switch kernel.Name(k) {
	case "linear":
		return p.innerProducts(), nil
	case "gaussian":
		return p.op("Exp", p.times(p.squaredDistances(), -0.5/(sigma*sigma))), nil
	case "laplacian":
		return decay(distances(1)), nil
	case "matern32":
		s := distances(math.Sqrt(3))
		return p.op("Mul", p.plus(s, 1), decay(s)), nil
	case "matern52":
		s := distances(math.Sqrt(5))
		polynomial := p.plus(p.op("Mul", s, p.plus(p.times(s, 1.0/3), 1)), 1)
		return p.op("Mul", polynomial, decay(s)), nil
	}
	return "", errors.Errorf("its kernel has a %T, and only built-in kernels can be exported", k)
}
