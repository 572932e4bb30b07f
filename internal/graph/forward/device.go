package forward

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// CheckDevice refuses layers that a device, unless that is nil, cannot compute. They need not have started.
func CheckDevice(on device.Device, dt tensor.Dtype, layers []nodes.Layer) error {
	if on == nil {
		return nil
	}
	if dt != tensor.Float32 {
		return errors.WithStack(device.ErrFloat64)
	}
	for layer := range nodes.Walk(layers...) {
		for _, k := range nodes.Describe(layer).Kernels {
			if err := device.CheckKernel(*k); err != nil {
				return err
			}
		}
	}
	return nil
}
