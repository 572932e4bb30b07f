package opencl_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/opencl"
)

// A program can use a GPU where there is one, and the processor elsewhere.
func Example() {
	data, test, err := pendigits.Load()
	if err != nil {
		panic(err)
	}
	ctx := context.Background()
	device, err := opencl.Open(opencl.Config{})
	if err == nil {
		defer device.Close()
		ctx = opencl.WithDevice(ctx, device)
	} else if !errors.Is(err, opencl.ErrUnavailable) {
		panic(err)
	}
	m, err := kmlp.Fit(ctx, data, kmlp.Config{})
	if err != nil {
		panic(err)
	}
	wrong, err := m.Evaluate(ctx, test)
	fmt.Println(wrong < 0.025, err)
	// Output: true <nil>
}
