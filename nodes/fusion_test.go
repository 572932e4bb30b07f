package nodes_test

import (
	"math"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/conv"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
	"pgregory.net/rapid"
)

// plainConvolution computes unit(patch·filter + bias, the patch's mean square) by the definition.
func plainConvolution(c conv.Convolution, x, filters, bias []float64, unit func(product, meanSquare float64) float64) []float64 {
	size := c.Channels * c.Size[0] * c.Size[1]
	at := func(image, filter, line, across int) float64 {
		product, squares := bias[filter], 0.0
		for i, weight := range filters[filter*size:][:size] {
			channel := image*c.Channels + i/(c.Size[0]*c.Size[1])
			row := line*c.Stride[0] - c.Pad[0] + i/c.Size[1]%c.Size[0]*c.Dilation[0]
			col := across*c.Stride[1] - c.Pad[1] + i%c.Size[1]*c.Dilation[1]
			if row >= 0 && row < c.Height && col >= 0 && col < c.Width {
				pixel := x[(channel*c.Height+row)*c.Width+col]
				product, squares = product+weight*pixel, squares+pixel*pixel
			}
		}
		return unit(product, squares/float64(size))
	}
	var out []float64
	result := c.Result(c.Count)
	for plane := range c.Count * c.Outputs {
		for pixel := range result.Height * result.Width {
			value := func(line, across int) float64 { return at(plane/c.Outputs, plane%c.Outputs, line, across) }
			y, x := pixel/result.Width, pixel%result.Width
			if c.Pooled {
				out = append(out, max(value(2*y, 2*x), value(2*y, 2*x+1), value(2*y+1, 2*x), value(2*y+1, 2*x+1)))
			} else {
				out = append(out, value(y, x))
			}
		}
	}
	return out
}

func drawConvolution(t *rapid.T) (c conv.Convolution) {
	number := func(name string, from, to int) int { return rapid.IntRange(from, to).Draw(t, name) }
	c.Images = compute.Images{Count: number("images", 1, 5), Channels: number("channels", 1, 9), Height: number("height", 9, 14), Width: number("width", 9, 19)}
	c.Outputs, c.Homogeneous, c.Pooled = number("outputs", 1, 18), true, rapid.Bool().Draw(t, "pooled")
	for axis := range 2 {
		c.Size[axis], c.Pad[axis] = number("size", 1, 3), number("pad", 0, 6)
		c.Stride[axis], c.Dilation[axis] = number("stride", 1, 3), number("dilation", 1, 2)
	}
	switch rapid.SampledFrom([]string{"direct", "Winograd", "sliding"}).Draw(t, "method") {
	case "Winograd":
		side := 3 + 2*number("larger", 0, 1)
		c.Size, c.Stride, c.Dilation = [2]int{side, side}, [2]int{1, 1}, [2]int{1, 1}
		c.Count, c.Outputs, c.Homogeneous = c.Count+5, 8*number("eights", 2, 3), rapid.Bool().Draw(t, "homogeneous")
		if side == 5 || !c.Homogeneous {
			c.Channels += 4
		}
		if !c.Tiled() || c.Slides() {
			t.Fatalf("%+v is not tiled", c)
		}
	case "sliding":
		c.Count, c.Homogeneous = rapid.SampledFrom([]int{16, 17, 34, 136}).Draw(t, "batch"), false
		c.Height, c.Width, c.Stride[1], c.Dilation[0] = c.Height-3, c.Width-3, 1, 1
		if !c.Pooled { // only where Winograd's method would do too
			c.Size, c.Stride, c.Dilation = [2]int{3, 3}, [2]int{1, 1}, [2]int{1, 1}
			c.Channels, c.Outputs, c.Pad[0], c.Pad[1] = 5+c.Channels%4, 16, 1+c.Pad[0]/2, 1+c.Pad[1]/2
		}
		if c.Tiled() {
			c.Channels = min(c.Channels, 8)
		}
		if !c.Slides() {
			t.Fatalf("%+v does not slide", c)
		}
	}
	return c
}

func TestFusedConvolutionsMatchTheirDefinition(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		c, s, rng := drawConvolution(t), drawSetup(t), drawRand(t)
		k := rapid.SampledFrom([]kernel.Kernel{kernel.Linear{}, kernel.Polynomial{Scale: 0.5, Offset: 1, Degree: 2}}).Draw(t, "kernel")
		inputs := []*tensor.Dense{
			random(rng, 1, c.Count, c.Channels, c.Height, c.Width),
			random(rng, 0.1, c.Outputs, c.Channels, c.Size[0], c.Size[1]), random(rng, 0.1, c.Outputs),
		}
		convolve := func(in gorgonia.Nodes, pooled bool) (*gorgonia.Node, error) {
			return op.Pairs{Kernel: k, Window: c.Window, X: in[0], Centers: in[1], Phase: in[2], Homogeneous: c.Homogeneous, Pooled: pooled}.Apply()
		}
		build := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return convolve(in, c.Pooled) }
		unit := func(product, meanSquare float64) float64 {
			if length := math.Sqrt(meanSquare + 0.01); c.Homogeneous {
				return (product + length) * (product + length) / length
			}
			value, _ := k.At(product)
			return value
		}
		want := plainConvolution(c, dense.Float64s(inputs[0]), dense.Float64s(inputs[1]), dense.Float64s(inputs[2]), unit)
		testkit.Near(t, "the values", s.value(t, build, inputs...), want, s.tolerance())
		if !c.Pooled {
			checkGradients(t, s, rng, build, inputs...)
			return
		}
		// A small step, or rounding to float32, may change a square's winner. So pooling apart, in float64, is the reference.
		apart := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return nodes.Inference(in[0].Graph()).Apply(gorgonia.Must(convolve(in, false)), &nodes.MaxPool{Size: 2})
		}
		s.dtype = tensor.Float64
		upstream := normals(rng, 1, len(want))
		wantGrads := s.gradients(t, apart, upstream, inputs...)
		for i, grad := range s.gradients(t, build, upstream, inputs...) {
			testkit.Near(t, "the gradient", grad, wantGrads[i], 1e-9)
		}
	})
}

// doubled embeds a convolution, and so has its methods.
type doubled struct{ *nodes.Conv }

func (l doubled) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return op.WeightedSum([]float64{2}, gorgonia.Must(l.Conv.Apply(s, x)))
}

func TestPoolingAfterAConvolutionIsTheSameInOneOp(t *testing.T) {
	x, pool := random(seeded(1), 1, 8, 8, 9, 8), &nodes.MaxPool{Size: 2}
	for _, c := range []struct {
		layer nodes.Layer
		fused bool
	}{
		{&nodes.HomogeneousConv{Channels: 16, Window: nodes.Same(3)}, true},
		{&nodes.Conv{Channels: 16, Window: nodes.Same(3)}, true},
		{&nodes.Conv{Channels: 16, Window: nodes.Same(3), Kernel: kernel.Gaussian{Sigma: 9}}, false},
		{doubled{&nodes.Conv{Channels: 16, Window: nodes.Same(3)}}, false},
	} {
		testkit.Must(t, c.layer.Start(x, seeded(2)))
		together := exact.value(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			out, err := nodes.Inference(in[0].Graph()).Apply(in[0], c.layer, pool)
			if fused := in[0].Graph().HasEdgeFromTo(out.ID(), in[0].ID()); fused != c.fused {
				t.Errorf("after a %T, fused is %v", c.layer, fused)
			}
			return out, err
		}, x)
		apart := through(t, pool, dense.Of(through(t, c.layer, x, false), 8, 16, 9, 8), false)
		testkit.Near(t, "the values", together, apart, 1e-12)
	}
}
