//go:build opencl

package main

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/gpu"
)

// notes runs a command that must succeed, and returns its standard error.
func notes(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if run(t.Context(), args, &stdout, &stderr) != 0 {
		t.Fatal(stderr.String())
	}
	return stderr.String()
}

func TestADeviceIsNamedAndUsed(t *testing.T) {
	gpu.Open(t, 0)
	const unused = "it all ran on the processor"
	data, saved := ringsFile(t, 1), filepath.Join(t.TempDir(), "model")
	for _, args := range [][]string{
		{"train", data, "--label", "ring", "--out", saved}, {"predict", saved, data}, {"eval", saved, data}, {"explain", saved, data, "--row", "1"},
		{"tune", data, "--label", "ring", "--model", "kmlp", "--trials", "2"},
	} {
		if text := notes(t, append(args, "--device", "opencl")...); !strings.HasPrefix(text, "device: ") || strings.Contains(text, unused) {
			t.Errorf("%s says\n%s", args[0], text)
		}
	}
	notes(t, "train", data, "--label", "ring", "--model", "mlp", "--out", saved)
	if text := notes(t, "predict", saved, data, "--device", "opencl:1"); !strings.Contains(text, unused) {
		t.Errorf("a model with no kernel says\n%s", text)
	}
}

func TestADeviceThatCannotServeIsRefused(t *testing.T) {
	gpu.Open(t, 0)
	_, err := command(t, "train", ringsFile(t, 1), "--device", "opencl:abacus")
	testkit.Fails(t, err, `no device is called "abacus"`, "1: ")
	_, err = command(t, "train", strokesFolder(t), "--device", "opencl")
	testkit.Fails(t, err, "--device does not apply to --model skcn")
	_, err = command(t, "train", ringsFile(t, 1), "--label", "ring", "--device", "opencl", "--memory", "0.0002")
	testkit.Fails(t, err, "too little memory", "--memory of 0.01 GiB")
}
