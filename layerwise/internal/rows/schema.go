package rows

import (
	"cmp"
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
	return schema.For(classes, outputs)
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

func isFeature(c dataset.Column) bool { return c.Features() > 0 }
