package dataset

import (
	"iter"
	"slices"
	"strconv"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/literal"
	"gorgonia.org/tensor"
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
	// Group and Time name the columns that held training's groups and times, if any did.
	Group string `json:"group,omitempty"`
	Time  string `json:"time,omitempty"`
	// Classes holds the class names in the user's spelling. It is empty for regression.
	Classes []string `json:"classes,omitempty"`
	// Targets is the number of regression targets, or 0 for classification.
	Targets int `json:"targets,omitempty"`
	// Missing is the [Options.Missing] of training.
	Missing []string `json:"missing,omitempty"`
	// Encoding is the [Options.Encoding] of training.
	Encoding string `json:"encoding,omitempty"`
	// Pixels is set if the training data was images with values in [0, 1].
	Pixels bool `json:"pixels,omitempty"`
	// PixelDivisor is what the training file's pixels were divided by: 255, 65535, or 1 for floats.
	// PixelRange is where they lay after that.
	PixelDivisor float64 `json:"pixel_divisor,omitempty"`
	PixelRange   *Range  `json:"pixel_range,omitempty"`
	// Padding fills the rest of an image, beside a picture of other proportions: "grey", or "edge" for the median of
	// the picture's outermost pixels. With none, as in an older model, the picture is stretched.
	Padding string `json:"padding,omitempty"`
	// FirstIndex is the index, 0 or 1, of the first feature of a LIBSVM training file.
	FirstIndex *int `json:"first_index,omitempty"`
	// Indices lists the LIBSVM indices that are columns, if those that no row had were left out.
	Indices []int `json:"indices,omitempty"`
}

// NumericSchema returns the schema of data built in memory, whose rows have the given shape.
// Give the class names for classification, or the number of targets for regression.
// It reads a file's numbers by position, with the label last or absent.
func NumericSchema(shape []int, classes []string, targets int) *Schema {
	return &Schema{RowShape: slices.Clone(shape), Classes: slices.Clone(classes), Targets: targets}
}

// For returns a copy that reads the same features for another task: these classes or, if there are none, so many targets.
// If that takes another number of label columns, it makes them up.
func (sc *Schema) For(classes []string, targets int) *Schema {
	other := *sc
	if other.Classes, other.Targets = slices.Clone(classes), 0; classes == nil {
		other.Targets = targets
	}
	if len(sc.Columns) > 0 && len(ofKind(sc.Columns, KindLabel)) != other.labelCount() {
		other.Columns = lists.Filter(sc.Columns, func(c Column) bool { return c.Kind != KindLabel })
		for i := range other.labelCount() {
			other.Columns = append(other.Columns, Column{Name: "target " + strconv.Itoa(i+1), Kind: KindLabel})
		}
	}
	return &other
}

// LabelNames returns the names of the label or target columns, for the header of predictions.
// Where no header named them they are "label", "target", or "target1", "target2", ….
func (sc *Schema) LabelNames() (names []string) {
	switch {
	case sc.Named:
		return namesOf(ofKind(sc.Columns, KindLabel))
	case sc.Targets == 0:
		return []string{"label"}
	case sc.Targets == 1:
		return []string{"target"}
	}
	for i := range sc.Targets {
		names = append(names, "target"+strconv.Itoa(i+1))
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

// Features yields each column that has features in X, after the index of its first.
func (sc *Schema) Features() iter.Seq2[int, Column] {
	return func(yield func(int, Column) bool) {
		for i, first := 0, 0; sc != nil && i < len(sc.Columns); i++ {
			c := sc.Columns[i]
			if c.isFeature() && !yield(first, c) {
				return
			}
			first += c.Features()
		}
	}
}

// features returns 0 for a shape that is past the limits.
func (sc *Schema) features() int { return frame.Product(frame.MaxFeatures, sc.RowShape...) }

// columnFeatures returns how many the columns become.
func (sc *Schema) columnFeatures() (features int) {
	for _, c := range sc.Columns {
		features += c.Features()
	}
	return features
}

// inputColumns is the width of the training data without its labels.
func (sc *Schema) inputColumns() int {
	if len(sc.Columns) == 0 {
		return sc.features()
	}
	return len(sc.Columns) - sc.labelCount()
}

// labelColumns returns how each label or target is written. Images and data built in memory do not say.
func (sc *Schema) labelColumns() []Column {
	if len(sc.Columns) == 0 {
		return slices.Repeat([]Column{{NotMissing: lists.Filter(sc.Classes, literal.NewMissing(nil).AmongText)}}, sc.labelCount())
	}
	return ofKind(sc.Columns, KindLabel)
}

// tensor gives the features of whole rows their shape.
func (sc *Schema) tensor(x []float32) *tensor.Dense {
	return dense.Of(x, dense.Batch(len(x)/sc.features(), sc.RowShape)...)
}
