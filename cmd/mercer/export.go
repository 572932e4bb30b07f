package main

import (
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/model/onnx"
	"github.com/spf13/cobra"
)

func exportCommand() *cobra.Command {
	var out outputFile
	var novelty bool
	cmd := &cobra.Command{
		Use:     "export MODEL --out FILE.onnx",
		Short:   "Write a model, with the coding of its columns, as an ONNX file",
		Args:    arguments(1),
		PreRunE: func(cmd *cobra.Command, args []string) error { return out.check(cmd, args[0]) },
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := model.Load(args[0])
			if err != nil {
				return err
			}
			export := onnx.Export
			if novelty {
				export = onnx.ExportWithNovelty
			}
			file, err := export(m)
			if err != nil {
				return err
			}
			return out.write(cmd, file)
		},
	}
	cmd.Flags().StringVar(&out.path, "out", "", "write the ONNX model to `FILE`")
	cmd.Flags().BoolVar(&novelty, "novelty", false, "add a second output, novelty")
	return cmd
}
