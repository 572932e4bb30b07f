package dataset

import (
	"slices"
	"strconv"

	"github.com/pkg/errors"
)

// Task says what is predicted. The zero value decides from the label's values.
type Task string

// The tasks.
const (
	Classify Task = "classify"
	Regress  Task = "regress"
)

// Schema records how the training file became a [Set], so that later files are encoded in the same way.
// It is plain JSON and travels in model files; check a decoded one with [Schema.Validate].
// It does not standardise: a network's first layer does that. Reading never changes it.
type Schema struct {
	// RowShape is the shape of one row of X: (features) or (channels, height, width).
	RowShape []int `json:"row_shape"`
	// Columns describes the training table from left to right.
	// It is empty for images and for data built in memory, which are plain numbers by position.
	Columns []Column `json:"columns,omitempty"`
	// Named is set if the columns' names come from a header.
	Named bool `json:"named,omitempty"`
	// Classes holds the class names in the user's spelling. It is empty for regression.
	Classes []string `json:"classes,omitempty"`
	// Targets is the number of regression targets, or 0 for classification.
	Targets int `json:"targets,omitempty"`
	// Missing is the [Options.Missing] of training.
	Missing []string `json:"missing,omitempty"`
	// Pixels is set if the training data was images with values in [0, 1].
	Pixels bool `json:"pixels,omitempty"`
	// FirstIndex is the index, 0 or 1, of the first feature of a LIBSVM training file.
	FirstIndex *int `json:"first_index,omitempty"`
}

// Column says how one column of a table is encoded.
type Column struct {
	Name string `json:"name"`
	// Kind is one of
	//
	//	"number"    one feature: (value − Offset) / Unit
	//	"time"      an ISO 8601 date or time, as a number of seconds since 1970
	//	"category"  one feature, 0 or 1, for each of Categories
	//	"label"     the class, or a target
	//	"ignored"   not used
	Kind string `json:"kind"`
	// Categories is in the user's spelling. The category "" stands for a missing value.
	Categories []string `json:"categories,omitempty"`
	// Fill replaces a missing value: it is the training mean. Where it is nil, a missing value is an error.
	Fill *float64 `json:"fill,omitempty"`
	// Offset and Unit are set only where float32 would lose the column, as it would timestamps.
	// A Unit of 0 means 1.
	Offset float64 `json:"offset,omitempty"`
	Unit   float64 `json:"unit,omitempty"`
}

const (
	kindNumber   = "number"
	kindTime     = "time"
	kindCategory = "category"
	kindLabel    = "label"
	kindIgnored  = "ignored"
)

// features returns how many features of X the column becomes.
func (c Column) features() int {
	switch c.Kind {
	case kindNumber, kindTime:
		return 1
	case kindCategory:
		return len(c.Categories)
	}
	return 0
}

// NumericSchema returns the schema of data built in memory, whose rows have the given shape.
// Give the class names for classification, or the number of targets for regression.
// It reads a file's numbers by position, with the label last or absent.
func NumericSchema(shape []int, classes []string, targets int) *Schema {
	return &Schema{RowShape: slices.Clone(shape), Classes: slices.Clone(classes), Targets: targets}
}

// LabelNames returns the names of the label or target columns, for the header of predictions.
// Where no header named them they are "label", "target", or "target1", "target2", ….
func (sc *Schema) LabelNames() []string {
	var names []string
	switch {
	case sc.Named:
		names = pick(sc.columnNames(), columnsOfKind(sc.Columns, kindLabel))
	case sc.Targets == 0:
		names = []string{"label"}
	case sc.Targets == 1:
		names = []string{"target"}
	default:
		for i := range sc.Targets {
			names = append(names, "target"+strconv.Itoa(i+1))
		}
	}
	return names
}

func (sc *Schema) task() Task {
	if sc.Targets > 0 {
		return Regress
	}
	return Classify
}

func (sc *Schema) labelCount() int { return max(sc.Targets, 1) }

func (sc *Schema) features() int {
	features, _ := product(sc.RowShape, maxFeatures)
	return features
}

func (sc *Schema) columnNames() []string {
	names := make([]string, len(sc.Columns))
	for i, column := range sc.Columns {
		names[i] = column.Name
	}
	return names
}

// featureColumns returns the indices of the columns that make features.
func (sc *Schema) featureColumns() []int {
	return columnsOfKind(sc.Columns, kindNumber, kindTime, kindCategory)
}

func columnsOfKind(columns []Column, kinds ...string) []int {
	var indices []int
	for i, column := range columns {
		if slices.Contains(kinds, column.Kind) {
			indices = append(indices, i)
		}
	}
	return indices
}

// Validate checks that the schema is consistent and within the limits,
// which one decoded from an untrusted file may not be.
func (sc *Schema) Validate() error {
	return errors.WithMessage(sc.validate(), "dataset: schema")
}

func (sc *Schema) validate() error {
	switch {
	case sc == nil:
		return errors.New("it is nil")
	case len(sc.RowShape) != 1 && len(sc.RowShape) != 3:
		return errors.Errorf("a row has %d axes, but must be (features) or (channels, height, width)", len(sc.RowShape))
	case sc.features() == 0:
		return errors.Errorf("a row has shape %v, but must have from 1 to %d features", sc.RowShape, maxFeatures)
	case sc.Targets < 0 || sc.Targets > maxColumns:
		return errors.Errorf("it has %d targets, but may have from 0 to %d", sc.Targets, maxColumns)
	case (sc.Targets > 0) == (len(sc.Classes) > 0):
		return errors.New("it must have either classes or targets")
	case sc.FirstIndex != nil && *sc.FirstIndex != 0 && *sc.FirstIndex != 1:
		return errors.Errorf("its first index is %d, but must be 0 or 1", *sc.FirstIndex)
	}
	if err := checkNames("classes", sc.Classes, maxClasses); err != nil {
		return err
	}
	if len(sc.Columns) == 0 && !sc.Named {
		return nil
	}
	return sc.validateColumns()
}

func (sc *Schema) validateColumns() error {
	features := 0
	for _, column := range sc.Columns {
		if err := column.validate(); err != nil {
			return errors.WithMessagef(err, "column %s", quote(column.Name))
		}
		features += column.features()
	}
	if !slices.Equal(sc.RowShape, []int{features}) {
		return errors.Errorf("its columns make %s, but a row has shape %v", count(features, "feature"), sc.RowShape)
	}
	if labels := len(columnsOfKind(sc.Columns, kindLabel)); labels != sc.labelCount() {
		return errors.Errorf("it has %s, but needs %d", count(labels, "label column"), sc.labelCount())
	}
	return checkNames("columns", sc.columnNames(), 2*maxColumns+1) // a file of labels adds its own
}

func (c Column) validate() error {
	switch {
	case !slices.Contains([]string{kindNumber, kindTime, kindCategory, kindLabel, kindIgnored}, c.Kind):
		return errors.Errorf("its kind %s is unknown", quote(c.Kind))
	case (c.Kind == kindCategory) != (len(c.Categories) > 0):
		return errors.Errorf("it is of kind %q and has %d categories", c.Kind, len(c.Categories))
	case !isFinite(c.Offset) || !isFinite(c.Unit) || c.Unit < 0 || c.Fill != nil && !isFinite(*c.Fill):
		return errors.New("its fill, offset and unit must be finite, and its unit not negative")
	}
	return checkNames("categories", c.Categories, maxCategories)
}
