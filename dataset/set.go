package dataset

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/tensor"
)

// Set is rows of features with their labels (classification) or targets (regression).
// Data that is only to be predicted has neither.
type Set struct {
	// X is (rows, features) or (rows, channels, height, width), float32 or float64.
	// Files give float32, with pixels in [0, 1]. Images may also be uint8, where 255 stands for 1; see [Options.Bytes].
	X *tensor.Dense
	// Labels holds each row's index into Classes.
	Labels []int
	// Classes names the classes. Nil means "0", "1", … up to the largest label.
	Classes []string
	// Targets is (rows, targets) or (rows), float32 or float64. Files give float64 (rows, targets).
	Targets *tensor.Dense
	// Weights says how much each row counts in training and validation: a weight of 2 is as good as having
	// the row twice. Only their ratios matter, and a row of weight 0 is left out. Nil counts all rows alike.
	Weights []float64
	// Groups numbers each row's patient, shop or the like, and Times says when it happened, in any unit.
	// Validation then keeps a group together, or takes the latest rows. Nil is for rows that are independent.
	Groups []int
	Times  []float64
	// KeepCopies says that identical rows are separate observations; see [Set.Copies].
	KeepCopies bool
	// Schema says how a file became this set. It is nil for data built in memory.
	Schema *Schema
}

// Len returns the number of rows.
func (s *Set) Len() int {
	if s == nil || s.X == nil || s.X.Dims() == 0 {
		return 0
	}
	return s.X.Shape()[0]
}

// ClassNames returns Classes, or the default names where that is nil. It returns nil for regression.
func (s *Set) ClassNames() []string {
	switch {
	case s == nil || s.Targets != nil:
		return nil
	case len(s.Classes) > 0:
		return s.Classes
	case len(s.Labels) == 0:
		return nil
	}
	return lists.Map(dense.Indices(max(0, min(slices.Max(s.Labels), frame.MaxClasses-1)+1)), strconv.Itoa)
}

// Select returns a contiguous copy of the given rows of a valid set, in the given order.
// The copy names all of s's classes, even those it has no row of. With no rows, its X is nil.
// Like a slice, Select panics on an index that is out of range.
func (s *Set) Select(rows []int) *Set {
	subset := &Set{Classes: slices.Clone(s.ClassNames()), Schema: s.Schema, KeepCopies: s.KeepCopies}
	if len(rows) == 0 {
		return subset
	}
	subset.X = selectRows(s.X, rows)
	if s.Targets != nil {
		subset.Targets = selectRows(s.Targets, rows)
	}
	if len(s.Labels) > 0 {
		subset.Labels = dense.Pick(s.Labels, rows)
	}
	subset.Weights, subset.Groups, subset.Times = dense.Pick(s.Weights, rows), dense.Pick(s.Groups, rows), dense.Pick(s.Times, rows)
	return subset
}

// Columns yields each column that has features in X, after the index of its first.
// Where no schema describes them, each feature is a column of numbers.
func (s *Set) Columns() iter.Seq2[int, Column] {
	if s.Schema != nil && len(s.Schema.Columns) > 0 && s.Schema.features() == dense.RowSize(s.X) {
		return s.Schema.Features()
	}
	return func(yield func(int, Column) bool) {
		for feature := range dense.RowSize(s.X) {
			if !yield(feature, Column{Kind: KindNumber}) {
				return
			}
		}
	}
}

// ErrOneClass is the cause of an error when a set is valid but for having a single class. Such a set can still be scored.
var ErrOneClass = errors.New("training needs at least two classes")

// Validate returns an error that names the cause if s is not fit for training.
// Rows and columns in its messages count from 0, as indices do.
func (s *Set) Validate() error {
	return setting.InCall(s.validate(), "dataset")
}

func (s *Set) validate() error {
	switch {
	case s == nil:
		return errors.New("the set is nil")
	case s.X == nil:
		return errors.New("the set has no rows: X is nil")
	case s.X.Dims() < 2 || s.X.Dims() > 4:
		return errors.Errorf("X has shape %v, but must be (rows, features), (rows, steps, features) or (rows, channels, height, width)",
			s.X.Shape())
	}
	if err := cmp.Or(checkFloats("X", s.X), s.validateWeights()); err != nil {
		return err
	}
	switch {
	case s.Groups != nil && len(s.Groups) != s.Len():
		return errors.Errorf("X has %d rows but Groups has %d", s.Len(), len(s.Groups))
	case s.Times != nil && (len(s.Times) != s.Len() || lists.Count(s.Times, isFinite[float64]) < s.Len()):
		return errors.Errorf("Times must hold a finite number for each of X's %d rows", s.Len())
	case len(s.Labels) > 0 && s.Targets != nil:
		return errors.New("the set has both Labels and Targets: keep Labels to classify, or Targets to regress")
	case s.Targets != nil:
		return s.validateTargets()
	case len(s.Labels) > 0:
		return s.validateLabels()
	}
	return errors.New("the set has neither Labels nor Targets")
}

func (s *Set) validateWeights() error {
	if s.Weights == nil {
		return nil
	}
	if len(s.Weights) != s.Len() {
		return errors.Errorf("X has %d rows but Weights has %d", s.Len(), len(s.Weights))
	}
	if row := slices.IndexFunc(s.Weights, func(w float64) bool { return !(w >= 0) || math.IsInf(w, 0) }); row >= 0 {
		return errors.Errorf("row %d has the weight %v, but a weight must be finite and not negative", row, s.Weights[row])
	}
	if slices.Max(s.Weights) == 0 {
		return errors.New("every row has the weight 0")
	}
	return nil
}

func (s *Set) validateTargets() error {
	shape := s.Targets.Shape()
	switch {
	case len(s.Classes) > 0:
		return errors.New("the set has Classes, which do not apply to Targets")
	case len(shape) != 1 && len(shape) != 2:
		return errors.Errorf("Targets has shape %v, but must be (rows) or (rows, targets)", shape)
	case shape[0] != s.Len():
		return errors.Errorf("X has %d rows but Targets has %d", s.Len(), shape[0])
	}
	return checkFloats("Targets", s.Targets)
}

func (s *Set) validateLabels() error {
	if len(s.Labels) != s.Len() {
		return errors.Errorf("X has %d rows but Labels has %d", s.Len(), len(s.Labels))
	}
	if err := frame.CheckNames("classes", s.Classes, frame.MaxClasses); err != nil {
		return err
	}
	for row, label := range s.Labels {
		switch {
		case label < 0:
			return errors.Errorf("row %d has label %d, but labels are class indices from 0", row, label)
		case len(s.Classes) > 0 && label >= len(s.Classes):
			return errors.Errorf("row %d has label %d, but Classes has only %d names", row, label, len(s.Classes))
		case label >= frame.MaxClasses:
			return errors.Errorf("row %d has label %d, but the limit is %d classes: to predict a quantity, "+
				"use Targets", row, label, frame.MaxClasses)
		}
	}
	if first := s.Labels[0]; slices.Min(s.Labels) == slices.Max(s.Labels) {
		return fmt.Errorf("every row has class %q, but %w", s.ClassNames()[first], ErrOneClass)
	}
	return nil
}
