package main

import (
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
)

// An accelerator is an open device. Only a build with the tag opencl has one.
type accelerator interface {
	String() string
	Busy() time.Duration
	Close()
}

// addDevice gives a command the flag --device, and runs it under the device that this names.
func addDevice(cmd *cobra.Command) {
	flag := cmd.Flags().String("device", "cpu", "the `DEVICE` for large kernel products: cpu, opencl for the best GPU, or opencl:NAME")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kind, name, _ := strings.Cut(*flag, ":")
		switch {
		case *flag == "cpu":
			return run(cmd, args)
		case kind != "opencl":
			return errors.Errorf("--device is %q, but must be cpu, opencl or opencl:NAME", *flag)
		}
		var memory int64
		if budget := cmd.Flags().Lookup("memory"); budget != nil {
			memory = int64(*budget.Value.(*memoryFlag))
		}
		ctx, opened, err := openDevice(cmd.Context(), name, memory)
		if err != nil {
			return err
		}
		defer opened.Close()
		cmd.PrintErrln("device:", opened)
		cmd.SetContext(ctx)
		if err = run(cmd, args); err == nil && opened.Busy() == 0 {
			cmd.PrintErrln("warning: there was no kernel product that a device takes, so it all ran on the processor")
		}
		return err
	}
}

// checkDevice refuses one for a model that would never use it.
func (s *settings) checkDevice() error {
	if kind, _ := s.flags.GetString("device"); kind != "cpu" && s.model != sknModel && s.model != "klenet" {
		return errors.Errorf("--device does not apply to --model %s, which runs on the processor: try --model kmlp", s.model)
	}
	return nil
}
