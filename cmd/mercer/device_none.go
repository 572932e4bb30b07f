//go:build !opencl

package main

import (
	"context"

	"github.com/pkg/errors"
)

// openDevice leaves OpenCL out, since loading a driver would make the program depend on the system's C library.
func openDevice(context.Context, string, int64) (context.Context, accelerator, error) {
	return nil, nil, errors.New("--device opencl needs a build that has it: go install -tags opencl ./cmd/mercer")
}
