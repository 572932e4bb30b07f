package opencl_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/gpu"
	"github.com/mercer/mercer/internal/dev/testkit/matrices"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/opencl"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

type matrix = simd.Matrix[float32]

// cramped is so little memory that a block has 256 points, and that about 1800 rows of 20 features stay.
const cramped = 1 << 20

func open(t testing.TB, memory int64) device.Device {
	return device.From(opencl.WithDevice(t.Context(), gpu.Open(t, memory)))
}

// everywhere holds the processor and a device to the same test.
func everywhere(t *testing.T, test func(t *testing.T, on device.Device)) {
	t.Run("processor", func(t *testing.T) { test(t, nil) })
	t.Run("opencl", func(t *testing.T) { test(t, open(t, 0)) })
}

func random(seed uint64, rows, cols int) matrix {
	return simd.CopyAs[float32](matrices.Random(rand.New(rand.NewPCG(seed, 0)), rows, cols))
}

func newGram(t testkit.T, on device.Device, k kernel.Kernel, centers matrix) device.Gram[float32] {
	g, err := device.NewGram(on, k, centers, nil)
	testkit.Must(t, err)
	return g
}

// dirty returns a matrix that has gaps between its rows, and is full of NaN.
func dirty(rows, cols int) matrix {
	return simd.Dense(slices.Repeat([]float32{float32(math.NaN())}, rows*(cols+3)), rows, cols+3).Left(cols)
}

func block(t testkit.T, on device.Device, k kernel.Kernel, x, centers matrix) matrix {
	g, values := newGram(t, on, k, centers), dirty(x.Rows, centers.Rows)
	defer g.Close()
	testkit.Must(t, g.Block(values, device.RowsOf(x)))
	return simd.CopyAs[float32](values)
}

// reference evaluates each pair from the kernel's definition, in float64.
func reference(k kernel.Kernel, x, centers matrix) simd.Matrix[float64] {
	rows, others, values := simd.CopyAs[float64](x), simd.CopyAs[float64](centers), simd.Zeros[float64](x.Rows, centers.Rows)
	for i := range x.Rows {
		for j := range centers.Rows {
			argument := floats.Dot(rows.Row(i), others.Row(j))
			if k.Radial() {
				argument = math.Pow(floats.Distance(rows.Row(i), others.Row(j), 2), 2)
			}
			values.Row(i)[j], _ = k.At(argument)
		}
	}
	return values
}

// checkProducts compares all three with the reference. Some of the centres are rows, whose distances are measured again.
func checkProducts(t testkit.T, on device.Device, k kernel.Kernel, n, m, dims, outputs int) {
	t.Helper()
	x, centers, a, b := random(1, n, dims), random(2, m, dims), random(3, m, outputs+1).Left(outputs), random(4, n, outputs)
	for i := 0; i < min(n, m); i += 7 {
		copy(centers.Row(m-1-i), x.Row(i))
	}
	x.Scale(1 / float32(math.Sqrt(float64(dims))))
	centers.Scale(1 / float32(math.Sqrt(float64(dims))))
	want, what := reference(k, x, centers), fmt.Sprintf(" of %#v, %d × %d × %d to %d", k, n, m, dims, outputs)
	testkit.Near(t, "K"+what, block(t, on, k, x, centers).Data, want.Data, 2e-5)

	g, tolerance := newGram(t, on, k, centers), 3e-6*math.Sqrt(float64(max(n, m)))*max(1, floats.Norm(want.Data, math.Inf(1)))
	defer g.Close()
	for _, recur := range []bool{false, true} {
		rows, ka, kb := device.RowsOf(x), dirty(n, outputs), dirty(m, outputs)
		rows.Recur = recur
		testkit.Must(t, g.Times(ka, rows, a))
		testkit.Must(t, g.TransposeTimes(kb, rows, b))
		testkit.Near(t, "K·A"+what, simd.CopyAs[float32](ka).Data, compute.Product(want.N(), simd.CopyAs[float64](a).N()).Data, tolerance)
		testkit.Near(t, "Kᵀ·B"+what, simd.CopyAs[float32](kb).Data, compute.Product(want.T(), simd.CopyAs[float64](b).N()).Data, tolerance)
	}
}

func TestEveryBuiltInKernelMatchesItsDefinition(t *testing.T) {
	kernels := []kernel.Kernel{
		compute.MixtureKernel([]float64{-0.5, 0.3}),
		kernel.Product{kernel.Stretched{Kernel: kernel.Polynomial{Scale: 0.5, Offset: -1, Degree: 2}, Length: 3}, kernel.Sum{kernel.Linear{}}},
	}
	for _, name := range kernel.Names() {
		kernels = append(kernels, kernel.Named(name, 1.3, 3))
	}
	everywhere(t, func(t *testing.T, on device.Device) {
		for _, k := range kernels {
			checkProducts(t, on, k, 150, 140, 19, 3)
		}
	})
}

// This is the test that Oclgrind runs, which finds races and reads out of bounds. It is too slow for the others.
func TestTheEdgesOfTilesSlabsRunsAndBands(t *testing.T) {
	everywhere(t, func(t *testing.T, on device.Device) {
		checkProducts(t, on, kernel.Laplacian{Sigma: 1}, 129, 3, 17, 17)
		checkProducts(t, on, kernel.Linear{}, 1, 513, 1, 1)
	})
}

func TestProductsOfAnyShape(t *testing.T) {
	property := func(t *testing.T, on device.Device) {
		testkit.Check(t, func(t *rapid.T) {
			size := func(name string, most int, edges ...int) int {
				return rapid.OneOf(rapid.IntRange(1, most), rapid.SampledFrom(edges)).Draw(t, name)
			}
			checkProducts(t, on, kernel.Laplacian{Sigma: 1},
				size("rows", 700, 128, 129, 512, 513), size("centres", 700, 127, 256, 257, 1025), size("features", 70, 16, 32, 33), size("outputs", 140, 16, 17, 64, 65))
		})
	}
	everywhere(t, property)
	t.Run("cramped", func(t *testing.T) { property(t, open(t, cramped)) })
}

func TestDistancesNearZeroKeepTheirDigits(t *testing.T) {
	everywhere(t, func(t *testing.T, on device.Device) {
		far := simd.Dense([]float32{10000, 10001, -10000, -10000, -10000}, 5, 1)
		testkit.Near(t, "k(10000, 10001)", block(t, on, kernel.Gaussian{Sigma: 1}, far, far).Row(0)[1:2], []float64{0.60653}, 1e-5)

		ones := simd.Zeros[float32](5, 1000) // the origin is at 0
		copy(ones.Data, slices.Concat(slices.Repeat([]float32{1}, 1000), slices.Repeat([]float32{1.001}, 1000)))
		k := kernel.Laplacian{Sigma: 0.03}
		testkit.Near(t, "k(1.0, 1.001)", block(t, on, k, ones, ones).Data, reference(k, ones, ones).Data, 1e-4)

		x := random(1, 200, 784)
		gram := block(t, on, kernel.Laplacian{Sigma: 20}, x, x)
		for i := range x.Rows {
			testkit.Equal(t, gram.Row(i)[i], 1)
			for j := range i {
				testkit.Equal(t, gram.Row(i)[j], gram.Row(j)[i])
			}
		}
	})
}

func TestAWildRowSpoilsOnlyItsOwnValues(t *testing.T) {
	everywhere(t, func(t *testing.T, on device.Device) {
		k, x, centers := kernel.Matern52{Sigma: 2}, random(1, 20, 5), random(2, 30, 5)
		want := block(t, on, k, x, centers)
		x.Row(0)[2] = 1e30
		got := block(t, on, k, x, centers)
		testkit.Equal(t, got.Row(0), make([]float32, centers.Rows))
		testkit.Equal(t, got.Band(1, 19).Data, want.Band(1, 19).Data)
	})
}

func TestARowsProductHasTheSameBitsInAnyBatch(t *testing.T) {
	x, a := random(1, 300, 5), random(3, 1100, 2)
	g, all, some := newGram(t, open(t, 0), kernel.Laplacian{Sigma: 2}, random(2, 1100, 5)), simd.Zeros[float32](300, 2), simd.Zeros[float32](3, 2)
	testkit.Must(t, g.Times(all, device.RowsOf(x), a))
	testkit.Must(t, g.Times(some, device.RowsOf(x.Band(200, 3)), a))
	testkit.Equal(t, some.Data, all.Band(200, 3).Data)
}

// rereads returns how many of so many rows a second pass has to read.
func rereads(t *testing.T, g device.Gram[float32], n int) (read int) {
	x, passes := random(1, n, 20), [2]matrix{simd.Zeros[float32](n, 1), simd.Zeros[float32](n, 1)}
	rows := device.Rows[float32]{Len: n, Recur: true, Read: func(from, to int) (matrix, error) {
		read += to - from
		return x.Band(from, to-from), nil
	}}
	for _, product := range passes {
		read = 0
		for some := range rows.Blocks(g.Height()) {
			testkit.Must(t, g.Times(some.Of(product), some, random(3, 50, 1)))
		}
	}
	testkit.Equal(t, passes[1], passes[0])
	return read
}

func TestRowsStayBetweenPassesAsFarAsTheyFit(t *testing.T) {
	k, centers := kernel.Laplacian{Sigma: 5}, random(2, 50, 20)
	t.Run("processor", func(t *testing.T) {
		g, err := device.NewGram(nil, k, centers, make([]float32, device.CacheSize(2500, 50)))
		testkit.Must(t, err)
		testkit.Equal(t, rereads(t, g, 5000), 5000-2*g.Height())
	})
	t.Run("opencl", func(t *testing.T) {
		on := open(t, cramped)
		for range 2 { // closing gives the room back
			small, large := newGram(t, on, k, centers), newGram(t, on, k, centers)
			testkit.Equal(t, rereads(t, small, 1500), 0)
			small.Close()
			if read := rereads(t, large, 5000); read == 0 || read > 3500 {
				t.Errorf("a second pass read %d of 5000 rows, of which about 1800 fit", read)
			}
			large.Close()
		}
	})
}

func TestReadingRowsMayUseTheDeviceToo(t *testing.T) {
	on, k, x := open(t, 0), kernel.Laplacian{Sigma: 2}, random(1, 10, 4)
	below := block(t, on, k, x, x)
	rows := device.Rows[float32]{Len: x.Rows, Read: func(from, to int) (matrix, error) { return block(t, on, k, x.Band(from, to-from), x), nil }}
	values := simd.Zeros[float32](10, 10)
	testkit.Must(t, newGram(t, on, k, below).Block(values, rows))
	testkit.Near(t, "the upper layer", values.Data, reference(k, below, below).Data, 1e-5)
}

// BenchmarkProduct times a pass of K·A over rows that are on the device. A million of them are 16 times these.
func BenchmarkProduct(b *testing.B) {
	const n, m, outputs = 62500, 10000, 16
	for _, dims := range []int{32, 784} {
		x, centers, a, out := random(1, n, dims), random(2, m, dims), random(3, m, outputs), simd.Zeros[float32](n, outputs)
		measure := func(b *testing.B, on device.Device) {
			g, rows := newGram(b, on, kernel.Gaussian{Sigma: math.Sqrt(float64(dims))}, centers), device.RowsOf(x)
			defer g.Close()
			rows.Recur = on != nil // the processor's fastest is its fused product
			testkit.Must(b, g.Times(out, rows, a))
			for b.Loop() {
				testkit.Must(b, g.Times(out, rows, a))
			}
			b.ReportMetric(2*float64(b.N)*n*m*float64(dims+outputs)/1e9/b.Elapsed().Seconds(), "GFLOP/s")
		}
		b.Run(fmt.Sprint("processor-", dims), func(b *testing.B) { measure(b, nil) })
		b.Run(fmt.Sprint("opencl-", dims), func(b *testing.B) { measure(b, open(b, 0)) })
	}
}
