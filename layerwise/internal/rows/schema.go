package rows

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mercer/mercer/dataset"
)

// mergeSchemas returns the schema that reads the files of a new task into the features that a body takes.
// Either schema may be nil. With no classes, the task has this many targets.
func mergeSchemas(body, task *dataset.Schema, classes []string, outputs int) *dataset.Schema {
	if body == nil && task == nil {
		return nil
	}
	schema := *cmp.Or(task, body)
	if picks, _ := matchFeatures(body, task); picks != nil { // the rows have been matched, so there is no error
		schema.RowShape, schema.Columns = body.RowShape, mergeColumns(body.Columns, task.Columns)
	}
	schema.Classes, schema.Targets = slices.Clone(classes), 0
	if classes == nil {
		schema.Targets = outputs
	}
	if len(schema.Columns) > 0 {
		schema.Columns = withLabels(schema.Columns, max(1, schema.Targets))
	}
	return &schema
}

// mergeColumns returns the task's columns, with the body's features, in the body's order, where the task has them.
// The task's other features are ignored.
func mergeColumns(body, task []dataset.Column) []dataset.Column {
	features := slices.DeleteFunc(slices.Clone(body), func(c dataset.Column) bool { return !isFeature(c) })
	taken := map[string]bool{}
	for _, column := range features {
		taken[column.Name] = true
	}
	merged := slices.Clone(task)
	for i, column := range merged {
		switch {
		case taken[column.Name]:
			merged[i], features = features[0], features[1:]
		case isFeature(column):
			merged[i] = dataset.Column{Name: column.Name, Kind: dataset.KindIgnored}
		}
	}
	return merged
}

// withLabels makes up label columns for a set that was given another number of targets after it was read.
func withLabels(columns []dataset.Column, labels int) []dataset.Column {
	others := slices.DeleteFunc(slices.Clone(columns), func(c dataset.Column) bool { return c.Kind == dataset.KindLabel })
	if len(columns)-len(others) == labels {
		return columns
	}
	for i := range labels {
		others = append(others, dataset.Column{Name: fmt.Sprint("target ", i+1), Kind: dataset.KindLabel})
	}
	return others
}

func isFeature(c dataset.Column) bool { return c.Features() > 0 }
