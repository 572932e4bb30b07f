package main

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/report"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
)

func reportCommand() *cobra.Command {
	var out string
	cmd := modelCommand("report", "Write an HTML page that shows what each layer makes of labelled data", true, func(cmd *cobra.Command, m *model.Model, data *dataset.Set) error {
		var page bytes.Buffer
		names := report.Names{Model: filepath.Base(cmd.Flags().Arg(0)), Data: filepath.Base(cmd.Flags().Arg(1))}
		if err := report.Write(cmd.Context(), &page, m, data, names); err != nil {
			return err
		}
		if err := os.WriteFile(out, page.Bytes(), 0o666); err != nil {
			return errors.WithStack(err)
		}
		cmd.PrintErrln("wrote", out)
		return nil
	})
	cmd.Use += " --out FILE.html"
	cmd.Flags().StringVar(&out, "out", "", "write the page to `FILE`")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if out == "" {
			return errors.Errorf("usage: %s", cmd.UseLine())
		}
		return checkOutput(out, args[0], args[1], cmd.Flag("label-file").Value.String())
	}
	return cmd
}
