package opencl

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/host"
	"github.com/mercer/mercer/opencl/internal/cl"
	"github.com/mercer/mercer/setting"
)

// ErrUnavailable is the cause of an error when the machine has no OpenCL driver, or no device.
var ErrUnavailable = errors.New("OpenCL is not available")

// Config chooses a device. Its zero value takes the best.
type Config struct {
	// Name is a device's number in [Devices], from 1, or else part of its own or its driver's name, in either case.
	Name string
	// Memory is the most bytes to take on the device. 0 is three quarters of what it has, or a quarter if it shares the processor's.
	// Rows and centres that do not fit are sent again for each pass.
	Memory int64
}

// A Device is an open OpenCL device. It is safe for concurrent use, and takes one product at a time.
type Device struct{ engine *engine }

// Devices describes the machine's devices, the best first: graphics cards, then integrated graphics, and then any others.
func Devices() ([]string, error) {
	all, err := ranked()
	var descriptions []string
	for _, d := range all {
		descriptions = append(descriptions, describe(d))
	}
	return descriptions, setting.InCall(err, "opencl")
}

// Open returns a device, which must be closed.
func Open(c Config) (_ *Device, err error) {
	defer func() { err = setting.InCall(err, "opencl") }()
	if c.Memory < 0 {
		return nil, setting.Invalid("Memory", c.Memory, "not be negative")
	}
	all, err := ranked()
	if err != nil {
		return nil, err
	}
	chosen, err := choose(all, c.Name)
	if err != nil {
		return nil, err
	}
	e, err := newEngine(chosen, c.Memory)
	if err != nil {
		return nil, err
	}
	return &Device{e}, nil
}

// WithDevice returns a context under which the large kernel products run on a device.
func WithDevice(ctx context.Context, d *Device) context.Context { return device.With(ctx, d.engine) }

// String describes the device, as [Devices] does.
func (d *Device) String() string { return describe(d.engine.info) }

// Busy returns how long the device has worked, with its transfers and its compiling. It is 0 if nothing has used it.
func (d *Device) Busy() time.Duration { return time.Duration(d.engine.busy.Load()) }

// Close frees all that is on the device. Models live on, but a call that would still use the device is an error.
func (d *Device) Close() { d.engine.close() }

func describe(d cl.Device) string {
	kind := "not a GPU"
	if d.GPU {
		kind = "GPU"
	}
	return fmt.Sprintf("%s (%s, %s; %s)", d.Name, d.Platform, host.GiB(float64(d.Memory)), kind)
}

func ranked() ([]cl.Device, error) {
	all, err := cl.Devices()
	switch {
	case err != nil:
		return nil, errors.WithStack(fmt.Errorf("%w, since no driver is installed: %w", ErrUnavailable, err))
	case all == nil:
		return nil, errors.WithStack(fmt.Errorf("%w, since no driver has a device: install the OpenCL driver of your GPU", ErrUnavailable))
	}
	slices.SortStableFunc(all, better)
	return all, nil
}

// better puts the faster device first, as far as OpenCL tells.
func better(a, b cl.Device) int {
	class := func(d cl.Device) int {
		switch {
		case !d.GPU:
			return 0
		case d.Integrated:
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(class(b), class(a)), cmp.Compare(b.Units*b.MHz, a.Units*a.MHz))
}

// choose returns the first device that has a name. A number of three digits or more is no place in the list, but part of a name such as "RTX 4090".
func choose(all []cl.Device, name string) (cl.Device, error) {
	if place, err := strconv.Atoi(name); err == nil && len(name) < 3 {
		if place >= 1 && place <= len(all) {
			return all[place-1], nil
		}
	} else if at := slices.IndexFunc(all, func(d cl.Device) bool {
		return strings.Contains(strings.ToLower(d.Name+" "+d.Platform), strings.ToLower(name))
	}); at >= 0 {
		return all[at], nil
	}
	var list string
	for i, d := range all {
		list += fmt.Sprintf("\n  %d: %s", i+1, describe(d))
	}
	return cl.Device{}, errors.Errorf("no device is called %q: give a number, or part of a name, from these:%s", name, list)
}
