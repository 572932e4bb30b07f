//go:build !opencl

package main

import (
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestTheOrdinaryBuildSaysHowToGetADevice(t *testing.T) {
	data := ringsFile(t, 1)
	_, err := command(t, "train", data, "--device", "opencl")
	testkit.Fails(t, err, "-tags opencl")
	_, err = command(t, "train", data, "--device", "cuda")
	testkit.Fails(t, err, `"cuda"`, "cpu, opencl or opencl:NAME")
	_, err = command(t, "train", data, "--device", "cpu", "--model", "mlp", "--epochs", "1")
	testkit.Must(t, err)
}
