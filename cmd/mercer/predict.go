package main

import (
	"strconv"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
)

// modelCommand returns a command that takes a saved model and data to use it on.
func modelCommand(name, short string, labelled bool, use func(*cobra.Command, *model.Model, *dataset.Set) error) *cobra.Command {
	var format dataset.Options
	cmd := &cobra.Command{
		Use:   name + " MODEL DATA",
		Short: short,
		Args:  arguments(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := model.Load(args[0])
			if err != nil {
				return err
			}
			read := reader(m.Schema().Read).read
			if labelled {
				read = reader(m.Schema().Read).readLabelled
			}
			data, err := read(cmd, args[1], format)
			if err != nil {
				return err
			}
			return use(cmd, m, data)
		},
	}
	addFormatFlags(cmd.Flags(), &format)
	return cmd
}

func predictCommand() *cobra.Command {
	return modelCommand("predict", "Print, as CSV, a prediction for each row, and then each class's probability", false, predict)
}

func predict(cmd *cobra.Command, m *model.Model, data *dataset.Set) error {
	predictions, err := m.Predict(cmd.Context(), data.X)
	if err != nil {
		return err
	}
	header, classes := m.Schema().LabelNames(), m.Classes()
	for _, class := range classes {
		header = append(header, "p("+class+")")
	}
	rows := make([][]string, len(predictions))
	for i, p := range predictions {
		digits := 12 // a target may have a large offset
		if classes != nil {
			rows[i], digits = []string{p.Class}, 6
		}
		for _, value := range p.Values {
			rows[i] = append(rows[i], strconv.FormatFloat(value, 'g', digits, 64))
		}
	}
	return dataset.WriteCSV(cmd.OutOrStdout(), header, rows)
}

func evalCommand() *cobra.Command {
	var asJSON bool
	cmd := modelCommand("eval", "Score a model on labelled data", true, func(cmd *cobra.Command, m *model.Model, data *dataset.Set) error {
		var r results
		if err := r.score(cmd.Context(), m, data); err != nil {
			return err
		}
		return r.print(cmd.OutOrStdout(), asJSON)
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the results as one JSON object")
	return cmd
}
