package main

import (
	"context"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
)

func demoCommand() *cobra.Command {
	var j job
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Train a kernel MLP, a layer at a time, on handwritten digits that are built in",
		Args:  arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := j.settleOutput(); err != nil {
				return err
			}
			data, test, err := pendigits.Load()
			if err != nil {
				return err
			}
			cmd.PrintErrln(pendigits.Credit)
			return j.train(cmd, data, test, fitDemo)
		},
	}
	cmd.Flags().StringVar(&j.out, "out", "", "save the model to `MODEL`")
	cmd.Flags().BoolVar(&j.json, "json", false, "print the results as one JSON object")
	return cmd
}

func fitDemo(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
	return kmlp.Fit(ctx, data, kmlp.Config{Options: options})
}
