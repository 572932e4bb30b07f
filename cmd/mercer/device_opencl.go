//go:build opencl

package main

import (
	"context"

	"github.com/mercer/mercer/opencl"
)

func openDevice(ctx context.Context, name string, memory int64) (context.Context, accelerator, error) {
	d, err := opencl.Open(opencl.Config{Name: name, Memory: memory})
	if err != nil {
		return nil, nil, err
	}
	return opencl.WithDevice(ctx, d), d, nil
}
