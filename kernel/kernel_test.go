package kernel_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/kernel"
)

func ExampleResolve() {
	rows := []float64{0, 0, 3, 4, 6, 8} // three rows of two: their distances are 5, 5 and 10
	k, err := kernel.Resolve(kernel.Relative{Kernel: kernel.Laplacian{Sigma: 0.5}}, rows, 2)
	fmt.Printf("%#v %v\n", k, err)
	// Output: kernel.Laplacian{Sigma:2.5} <nil>
}

func TestValuesAndSlopes(t *testing.T) {
	for k, want := range map[kernel.Kernel]float64{
		kernel.Gaussian{Sigma: 1}: 0.60653066, kernel.Laplacian{Sigma: 2}: 0.60653066,
		kernel.Matern32{Sigma: 1}: 0.48335772, kernel.Matern52{Sigma: 1}: 0.52399411,
		kernel.Polynomial{Scale: 2, Offset: 1, Degree: 3}: 27, kernel.Linear{}: 1,
	} {
		value, slope := k.At(1)
		above, _ := k.At(1 + 1e-6)
		below, _ := k.At(1 - 1e-6)
		testkit.Near(t, fmt.Sprintf("%T", k), []float64{value, slope}, []float64{want, (above - below) / 2e-6}, 1e-7)
	}
}

type faulty struct{ kernel.Linear }

func (faulty) Validate() error { return errors.New("its own complaint") }

func TestCheckNamesTheCause(t *testing.T) {
	for phrase, k := range map[string]kernel.Kernel{
		"is nil": nil, "Sigma is 0": kernel.Gaussian{}, "Sigma is -1": kernel.Matern32{Sigma: -1},
		"Sigma is NaN": kernel.Relative{Kernel: kernel.Laplacian{Sigma: math.NaN()}}, "Sigma is +Inf": kernel.Matern52{Sigma: math.Inf(1)},
		"Degree is 0": kernel.Polynomial{Scale: 1}, "Scale is 0": kernel.Polynomial{Degree: 2},
		"Offset is NaN": kernel.Polynomial{Scale: 1, Degree: 2, Offset: math.NaN()},
		"by value":      &kernel.Gaussian{Sigma: 1}, "its own complaint": faulty{},
	} {
		testkit.Fails(t, kernel.Check(k), phrase)
	}
}

func TestMedianDistanceOfManyRows(t *testing.T) {
	rng, data := rand.New(rand.NewPCG(1, 1)), make([]float32, 80000)
	for i := range data {
		data[i] = rng.Float32()
	}
	var median float64
	allocated := testkit.Allocated(func() {
		var err error
		median, err = kernel.MedianDistance(data, 1)
		testkit.Must(t, err)
	})
	testkit.Near(t, "median", []float64{median}, []float64{1 - math.Sqrt(0.5)}, 0.005)
	if allocated > 2<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestMedianDistanceIgnoresRepeatedRows(t *testing.T) {
	median, err := kernel.MedianDistance([]float64{1, 1, 1, 1, 1, 4}, 1)
	testkit.Must(t, err)
	testkit.Near(t, "median", []float64{median}, []float64{3}, 0)
	_, err = kernel.MedianDistance([]float64{2, 2}, 1)
	testkit.Fails(t, err, "no two of the 2 rows differ")
	_, err = kernel.MedianDistance([]float64{2, math.NaN(), 3}, 1)
	testkit.Fails(t, err, "NaN")
}

func TestRelativePolynomial(t *testing.T) {
	k, err := kernel.Resolve(kernel.Relative{Kernel: kernel.Polynomial{Scale: 1, Degree: 2}}, []float32{0, 2, 2, 0}, 2)
	if want := (kernel.Polynomial{Scale: 0.25, Degree: 2}); err != nil || k != want {
		t.Errorf("got %v, %v; want %v", k, err, want)
	}
}

func TestFrequenciesRefuseWhatTheyCannotDo(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	_, _, err := kernel.Frequencies(kernel.Linear{}, 2, 2, rng)
	testkit.Fails(t, err, "shift-invariant")
	_, _, err = kernel.Frequencies(kernel.Gaussian{Sigma: 1}, 2, 0, rng)
	testkit.Fails(t, err, "0 random features")
}

func TestEveryBuiltInKernelHasItsName(t *testing.T) {
	for _, name := range kernel.Names() {
		k := kernel.Named(name, 2, 3)
		testkit.Must(t, kernel.Check(k))
		if sigma, ok := kernel.Sigma(k); kernel.Name(k) != name || ok != k.Radial() || ok && sigma != 2 {
			t.Errorf("%s is a %#v", name, k)
		}
	}
	if embedding := (struct{ kernel.Gaussian }{}); kernel.Name(embedding) != "" || kernel.Named("other", 1, 1) != nil {
		t.Error("a kernel that is not built in has a name")
	}
}

type cauchy struct{}

func (cauchy) Radial() bool                         { return true }
func (cauchy) At(r2 float64) (value, slope float64) { return 1 / (1 + r2), -1 / ((1 + r2) * (1 + r2)) }

func TestRelativeReachesAnyKernel(t *testing.T) {
	relative := func(k kernel.Kernel) kernel.Kernel { return kernel.Relative{Kernel: k} }
	unit, five := kernel.Gaussian{Sigma: 1}, kernel.Gaussian{Sigma: 5}
	for _, c := range [][2]kernel.Kernel{
		{relative(cauchy{}), kernel.Stretched{Kernel: cauchy{}, Length: 5}},
		{kernel.Sum{relative(unit), unit}, kernel.Sum{five, unit}},
		{relative(kernel.Product{unit, kernel.Linear{}}), kernel.Product{five, kernel.Linear{}}},
	} {
		got, err := kernel.Resolve(c[0], []float64{0, 0, 3, 4}, 2)
		testkit.Must(t, err)
		if !reflect.DeepEqual(got, c[1]) || kernel.Resolved(c[0]) || !kernel.Resolved(got) {
			t.Errorf("%#v became %#v", c[0], got)
		}
	}
}

func TestCombinedKernelsHaveRandomFeatures(t *testing.T) {
	const features, r = 40000, 1.5
	narrow, wide := kernel.Gaussian{Sigma: 0.7}, kernel.Stretched{Kernel: kernel.Matern32{Sigma: 1}, Length: 3}
	for _, k := range []kernel.Kernel{kernel.Sum{narrow, kernel.Scaled{Kernel: wide, Factor: 3}}, kernel.Product{wide, wide}} {
		omega, _, err := kernel.Frequencies(k, 1, features, rand.New(rand.NewPCG(1, 0)))
		testkit.Must(t, err)
		var mean float64
		for _, frequency := range omega {
			mean += math.Cos(frequency*r) / features
		}
		peak, _ := k.At(0)
		value, _ := k.At(r * r)
		testkit.Near(t, "the kernel", []float64{mean}, []float64{value / peak}, 0.015)
	}
}
