package main

import (
	"bytes"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/output"
	"github.com/mercer/mercer/internal/report"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
)

func reportCommand() *cobra.Command {
	var out outputFile
	write := func(cmd *cobra.Command, m *model.Model, path string, format dataset.Options) error {
		data, err := readLabelled(cmd, m.Schema(), path, format)
		if err != nil {
			return err
		}
		var page bytes.Buffer
		names := report.Names{Model: filepath.Base(cmd.Flags().Arg(0)), Data: filepath.Base(dataName(path))}
		if err := report.Write(cmd.Context(), &page, m, data, names); err != nil {
			return err
		}
		return out.write(cmd, page.Bytes())
	}
	cmd := modelUse(write).command("report MODEL DATA|- --out FILE.html",
		"Write an HTML page that shows what a model makes of labelled data")
	cmd.Flags().StringVar(&out.path, "out", "", "write the page to `FILE`")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		return out.check(cmd, args[0], args[1], cmd.Flag("label-file").Value.String())
	}
	return cmd
}

// An outputFile is the --out of a command that cannot do without it.
type outputFile struct{ path string }

// check finds what would keep the file from being written, before any work is done.
func (o *outputFile) check(cmd *cobra.Command, inputs ...string) error {
	if o.path == "" {
		return errors.Errorf("usage: %s", cmd.UseLine())
	}
	return checkOutput(o.path, inputs...)
}

func (o *outputFile) write(cmd *cobra.Command, contents []byte) error {
	if err := output.Write(o.path, contents); err != nil {
		return errors.Wrapf(err, "writing %s", o.path)
	}
	cmd.PrintErrln("wrote", o.path)
	return nil
}
