package forward

import (
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// CheckDevice refuses layers that the context's device, if it has one, cannot compute. They need not have started.
func CheckDevice(ctx context.Context, dt tensor.Dtype, layers []nodes.Layer) error {
	if device.From(ctx) == nil {
		return nil
	}
	return checkForDevices(dt, layers)
}

// device returns the one to run on. Only a frozen network takes the context's.
func (n *Network) device(ctx context.Context) (device.Device, error) {
	on := device.From(ctx)
	if on == nil || n.constants == nil {
		return nil, nil
	}
	return on, n.unsuited()
}

func checkForDevices(dt tensor.Dtype, layers []nodes.Layer) error {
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
