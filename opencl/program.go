package opencl

import (
	_ "embed"
	"fmt"
	"math"
	"strings"

	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

//go:embed product.cl
var productSource string

// The sizes that product.cl is written for.
const (
	tile, slab  = 128, 16
	band        = 16 // of outputs
	mostOutputs = 4 * band
)

// A program is product.cl for one kernel. Its numbers are passed to it, so another bandwidth needs no compiling.
type program struct {
	constants []float32
	sources   [mostOutputs/band + 1]string // by the bands of outputs
}

func newProgram(k kernel.Kernel) *program {
	p := &program{constants: []float32{0}} // a buffer cannot be empty
	formula, radial := p.spell(k, "t"), 0
	if k.Radial() {
		radial = 1
	}
	for bands := range p.sources {
		p.sources[bands] = fmt.Sprintf("#define MAP(t) %s\n#define RADIAL %d\n#define BANDS %d\n#define TILE %d\n#define SLAB %d\n%s",
			formula, radial, bands, tile, slab, productSource)
	}
	return p
}

// source returns the program for so many outputs, or for 0 that which stores the kernel's values.
func (p *program) source(outputs int) string { return p.sources[simd.CeilDiv(outputs, band)] }

// spell returns a built-in kernel of an argument t, in OpenCL C.
func (p *program) spell(k kernel.Kernel, t string) string {
	join := func(operator string) string {
		var parts []string
		for _, part := range kernel.Parts(k) {
			parts = append(parts, p.spell(part, t))
		}
		return "(" + strings.Join(parts, operator) + ")"
	}
	matern := func(scale float64, coefficients string) string {
		return "matern(" + p.times(scale, "sqrt("+t+")") + ", " + coefficients + ")"
	}
	switch k := k.(type) {
	case kernel.Linear:
		return t
	case kernel.Gaussian:
		return "gaussian(" + p.times(-0.5/(k.Sigma*k.Sigma), t) + ")"
	case kernel.Laplacian:
		return matern(1/k.Sigma, "0, 0")
	case kernel.Matern32:
		return matern(math.Sqrt(3)/k.Sigma, "1, 0")
	case kernel.Matern52:
		return matern(math.Sqrt(5)/k.Sigma, "1, 1.0f / 3")
	case kernel.Polynomial:
		return fmt.Sprintf("power(%s + %s, %d)", p.times(k.Scale, t), p.constant(k.Offset), k.Degree)
	case kernel.Sum:
		return join(" + ")
	case kernel.Product:
		return join(" * ")
	case kernel.Scaled:
		return p.times(k.Factor, p.spell(k.Kernel, t))
	case kernel.Stretched:
		return p.spell(k.Kernel, p.times(1/(k.Length*k.Length), t))
	}
	panic(fmt.Sprintf("opencl: the built-in %T has no formula", k))
}

func (p *program) constant(value float64) string {
	p.constants = append(p.constants, float32(value))
	return fmt.Sprintf("c[%d]", len(p.constants)-1)
}

func (p *program) times(factor float64, t string) string {
	return "(" + p.constant(factor) + " * " + t + ")"
}
