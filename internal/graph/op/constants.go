package op

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/simd"
)

// Constants holds centres that have been made ready for the product, for all the graphs of one finished network.
type Constants struct{ prepared sync.Map }

// once returns what the first call with a key has made.
func once[K comparable, V any](c *Constants, key K, prepare func() (V, error)) (V, error) {
	get, _ := c.prepared.LoadOrStore(key, sync.OnceValues(prepare))
	return get.(func() (V, error))()
}

// shareCenters gives the driver the network's copy of its centres.
func (p *pairs[T]) shareCenters(c *Constants, in [][]T) {
	if p.driver.Centers != nil {
		return
	}
	key := struct {
		centers, phase     *T
		radial, transposed bool
	}{&in[1][0], unsafe.SliceData(in[phaseInput]), p.driver.Map.Radial(), p.kernel.Kernel == nil}
	p.driver.Centers, _ = once(c, key, func() (*compute.Centers[T], error) {
		centers := &compute.Centers[T]{}
		centers.Set(p.driver.Map, p.centerRows(in[1]), in[phaseInput])
		return centers, nil
	})
}

// newGram returns the kernel's matrix for constant centres. A device's is shared by the network's graphs, and freed with them.
func (p *pairs[T]) newGram(now pass, in [][]T) (device.Gram[T], error) {
	if now.device == nil {
		p.shareCenters(now.constants, in)
		return device.NewProcessor(&p.driver, p.centers, nil), nil
	}
	key := struct {
		device   device.Device
		centers  *T
		settings string
	}{now.device, &in[1][0], fmt.Sprintf("%#v %d %d", p.kernel.Kernel, p.centers, p.dims)}
	return once(now.constants, key, func() (device.Gram[T], error) {
		return device.NewGram(now.device, p.kernel.Kernel, p.centerRows(in[1]).Matrix, nil)
	})
}

// frozen is the forward pass of a kernel between plain rows and constant centres, which a device can take.
func (p *pairs[T]) frozen(now pass, in [][]T, out simd.Matrix[T]) error {
	if p.gram == nil || p.gramOn != now.device {
		gram, err := p.newGram(now, in)
		if err != nil {
			return err
		}
		p.gram, p.gramOn = gram, now.device
	}
	x := device.RowsOf(rowsOf(in[0], p.rows))
	if in[weightsInput] == nil {
		return p.gram.Block(out, x)
	}
	return p.gram.Times(out, x, rowsOf(in[weightsInput], p.centers))
}
