package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
)

// An explainer is the flags of explain.
type explainer struct {
	asJSON        bool
	row           int
	among, output string
	out           outputFile
}

// An explanation is what explain prints, as JSON or as text.
type explanation interface{ text() string }

func explainCommand() *cobra.Command {
	var e explainer
	cmd := modelUse(e.run).command("explain MODEL DATA|-", "Say how much a model relies on each column, or why one row got its prediction")
	cmd.Flags().BoolVar(&e.asJSON, "json", false, "print the explanation as one JSON object")
	cmd.Flags().IntVar(&e.row, "row", 0, "give the reasons for row `N` of DATA, counting from 1, and the rows that are most like it")
	cmd.Flags().StringVar(&e.among, "among", "", "look for those in `FILE`, such as the training data (default: the other rows of DATA)")
	cmd.Flags().StringVar(&e.output, "for", "", "the `NAME` of the class or target to explain (default: the predicted class, or the first target)")
	cmd.Flags().StringVar(&e.out.path, "out", "", "draw the parts of the picture that mattered, as a PNG `FILE`")
	return cmd
}

func (e *explainer) run(cmd *cobra.Command, m *model.Model, path string, format dataset.Options) (err error) {
	explain := e.explainRow
	if !cmd.Flags().Changed("row") {
		explain, err = importances, refuse(cmd.Flags(), "without --row", "among", "for", "out")
	} else if e.out.path != "" {
		err = e.out.check(cmd, cmd.Flags().Arg(0), path, e.among, format.LabelFile)
	}
	if err != nil {
		return err
	}
	found, err := explain(cmd, m, path, format)
	if err != nil {
		return err
	}
	if e.asJSON {
		return errors.WithStack(json.NewEncoder(cmd.OutOrStdout()).Encode(found))
	}
	_, err = io.WriteString(cmd.OutOrStdout(), found.text())
	return errors.WithStack(err)
}

// A ranked is the explanation of a whole model.
type ranked struct {
	Importances []model.Importance `json:"importances"`
	measure     string             // what an importance is
}

func importances(cmd *cobra.Command, m *model.Model, path string, o dataset.Options) (explanation, error) {
	if len(m.Schema().RowShape) > 1 {
		return nil, errors.New("the model takes images, which have no columns to rank: --row N shows which parts of one mattered")
	}
	o.Labelled = true // if only some rows have a label, take those
	data, err := read(cmd, m.Schema(), path, o)
	if err != nil {
		return nil, err
	}
	var found ranked
	switch {
	case data.Labels != nil:
		found.measure = "rise in log loss when shuffled"
	case data.Targets != nil:
		found.measure = "rise in RMSE when shuffled"
	default:
		found.measure = "change in the predictions when shuffled"
		cmd.PrintErrln("warning: without labels, this measures how far a column moves the predictions, " +
			"and not whether it helps")
	}
	ctx, done := withBar(cmd, "shuffling columns")
	defer done()
	found.Importances, err = m.Importances(ctx, data)
	return found, err
}

func (r ranked) text() string {
	table := [][]string{{"column", r.measure}}
	for _, i := range r.Importances {
		table = append(table, []string{i.Column, fmt.Sprintf("%.6g", i.Importance)})
	}
	return aligned(table) + "\n"
}
