package dataset

import (
	"slices"
	"strconv"

	"gorgonia.org/tensor"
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
	// PNG and JPEG pictures are resized to it.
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
	// PixelDivisor is what the training file's pixels were divided by: 255, 65535, or 1 for floats.
	// PixelRange is where they lay after that.
	PixelDivisor float64 `json:"pixel_divisor,omitempty"`
	PixelRange   *Range  `json:"pixel_range,omitempty"`
	// FirstIndex is the index, 0 or 1, of the first feature of a LIBSVM training file.
	FirstIndex *int `json:"first_index,omitempty"`
	// Indices lists the LIBSVM indices that are columns, if [Options.DropUnused] left others out.
	Indices []int `json:"indices,omitempty"`
}

// Column says how one column of a table is encoded.
type Column struct {
	Name string `json:"name"`
	// Kind is one of
	//
	//	"number"    one feature: (value − Offset) / Unit
	//	"time"      a date or time, as a number of seconds since 1970
	//	"category"  one feature, 0 or 1, for each of Categories
	//	"label"     the class, or a target
	//	"weight"    how much the row counts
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

	// Range is where training's numbers or times lay, before Offset and Unit. An older model has none.
	Range *Range `json:"range,omitempty"`
	// Decimal is the training file's decimal mark, "." or ",", which settles a number such as 1,234.
	Decimal string `json:"decimal,omitempty"`
	// Symbol is the currency or percent sign that its numbers had.
	Symbol string `json:"symbol,omitempty"`
	// DateOrder is "dmy" or "mdy" if its dates had the year last.
	DateOrder string `json:"date_order,omitempty"`
	// Caption is what it had in a row of units below the header.
	Caption string `json:"caption,omitempty"`
	// NotMissing lists those of [Schema.Missing] that are values of this label.
	NotMissing []string `json:"not_missing,omitempty"`
}

const (
	kindNumber   = "number"
	kindTime     = "time"
	kindCategory = "category"
	kindLabel    = "label"
	kindWeight   = "weight"
	kindIgnored  = "ignored"
)

// Features returns how many features of X the column becomes: none for a label, a weight or an ignored one.
func (c Column) Features() int {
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

// tensor gives the features of whole rows their shape.
func (sc *Schema) tensor(x []float32) *tensor.Dense {
	return newTensor(x, len(x)/sc.features(), sc.RowShape...)
}

// labelColumns returns how each label or target is written. Images and data built in memory do not say.
func (sc *Schema) labelColumns() []Column {
	if len(sc.Columns) == 0 {
		return make([]Column, sc.labelCount())
	}
	return pick(sc.Columns, columnsOfKind(sc.Columns, kindLabel))
}
