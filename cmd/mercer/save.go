package main

import (
	"cmp"
	"io/fs"
	"os"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/output"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
)

// checkOutput makes sure that a file can be written, and is none of the inputs.
func checkOutput(out string, inputs ...string) error {
	if existing, err := os.Stat(out); err == nil && existing.Mode().IsRegular() {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
				return errors.Errorf("--out %s would overwrite an input", out)
			}
		}
	}
	return errors.Wrapf(output.Check(out), "--out %s cannot be written", out)
}

// settleOutput checks each path at which the model may be saved, and places the checkpoint.
func (j *job) settleOutput(inputs ...string) error {
	if j.out == "" {
		return nil
	}
	if err := checkOutput(j.out, inputs...); err != nil || output.IsStream(j.out) {
		return err
	}
	j.options.Checkpoint = output.Beside(j.out, output.Checkpoint)
	return checkOutput(output.Beside(j.out, output.Stopped), inputs...)
}

// save never lets the model of a stopped run replace an earlier one, and keeps the checkpoint until it is of no use.
func (j *job) save(cmd *cobra.Command, m *model.Model, stopped bool) error {
	if j.out == "" {
		return nil
	}
	path := j.out
	if earlier, err := os.Stat(path); stopped && err == nil && earlier.Mode().IsRegular() {
		cmd.PrintErrln("left", path, "as it was")
		path = output.Beside(path, output.Stopped)
	}
	if err := m.Save(path); err != nil {
		rescue(cmd, m)
		return err
	}
	cmd.PrintErrln("saved", path)
	if !stopped {
		removeScratch(cmd, j.options.Checkpoint)
	} else if j.options.Checkpoint != "" {
		cmd.PrintErrln("run the same command again to finish")
	}
	return nil
}

// rescue tries the folder for temporary files, which is often on another disk.
func rescue(cmd *cobra.Command, m *model.Model) {
	file, err := os.CreateTemp("", "mercer-*.safetensors")
	if err != nil {
		return
	}
	if cmp.Or(file.Close(), m.Save(file.Name())) != nil {
		removeScratch(cmd, file.Name())
		return
	}
	cmd.PrintErrln("saved", file.Name(), "instead")
}

// removeScratch removes a file that has served its purpose, if there is one. The run has not failed if it cannot.
func removeScratch(cmd *cobra.Command, path string) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		cmd.PrintErrln("warning:", err)
	}
}
