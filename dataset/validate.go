package dataset

import (
	"slices"
	"unicode/utf8"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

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
		return errors.Errorf("a row has %d axes, but must be (features) or (channels, height, width)",
			len(sc.RowShape))
	case sc.features() == 0:
		return errors.Errorf("a row has shape %v, but must have from 1 to %d features", sc.RowShape, frame.MaxFeatures)
	case sc.Targets < 0 || sc.Targets > frame.MaxColumns:
		return errors.Errorf("it has %d targets, but may have from 0 to %d", sc.Targets, frame.MaxColumns)
	case (sc.Targets > 0) == (len(sc.Classes) > 0):
		return errors.New("it must have either classes or targets")
	case sc.FirstIndex != nil && *sc.FirstIndex != 0 && *sc.FirstIndex != 1:
		return errors.Errorf("its first index is %d, but must be 0 or 1", *sc.FirstIndex)
	case !sc.PixelRange.isValid() || !isFinite(sc.PixelDivisor) || sc.PixelDivisor != 0 && sc.PixelDivisor < 1:
		return errors.New("its pixels' range must run upwards, and their divisor be at least 1")
	case !zeroOr(frame.Padding(sc.Padding), frame.GreyPadding, frame.EdgePadding):
		return errors.Errorf("its padding %s is unknown", phrase.Quote(sc.Padding))
	case sc.Indices != nil && (len(sc.Indices) != sc.inputColumns() || !slices.IsSorted(sc.Indices)):
		return errors.New("its indices must rise, and be one for each column")
	}
	if err := frame.CheckNames("classes", sc.Classes, frame.MaxClasses); err != nil {
		return err
	}
	if len(sc.Columns) == 0 && !sc.Named {
		return nil
	}
	return sc.validateColumns()
}

func (sc *Schema) validateColumns() error {
	for _, column := range sc.Columns {
		if err := column.validate(); err != nil {
			return errors.WithMessagef(err, "column %s", phrase.Quote(column.Name))
		}
		wrong := func(e Estimate) bool { return !e.isValid(sc.features()) }
		if n := len(column.Estimates); n > 0 && n != column.Features() || slices.ContainsFunc(column.Estimates, wrong) {
			return errors.Errorf("the estimates of column %s do not fit the features", phrase.Quote(column.Name))
		}
	}
	if features := sc.columnFeatures(); !slices.Equal(sc.RowShape, []int{features}) {
		return errors.Errorf("its columns make %s, but a row has shape %v",
			phrase.Count(features, "feature"), sc.RowShape)
	}
	if labels := len(ofKind(sc.Columns, KindLabel)); labels != sc.labelCount() {
		return errors.Errorf("it has %s, but needs %d", phrase.Count(labels, "label column"), sc.labelCount())
	}
	if weights := len(ofKind(sc.Columns, KindWeight)); weights > 1 {
		return errors.Errorf("it has %d weight columns, but may have one", weights)
	}
	return frame.CheckNames("columns", namesOf(sc.Columns), 2*frame.MaxColumns+1) // a file of labels adds its own
}

func (c Column) validate() error {
	switch {
	case codings[c.Kind] == nil && !slices.Contains([]Kind{KindLabel, KindWeight, KindIgnored}, c.Kind):
		return errors.Errorf("its kind %s is unknown", phrase.Quote(string(c.Kind)))
	case (c.Kind == KindCategory) != (len(c.Categories) > 0) || c.Kind != KindCategory && c.Numbered != nil:
		return errors.Errorf("it is of kind %q and has %d categories", c.Kind, len(c.Categories))
	case (c.Kind == KindText || c.Kind == KindTags) != (len(c.Hashes) > 0):
		return errors.Errorf("it is of kind %q and has %d hashes", c.Kind, len(c.Hashes))
	case !zeroOr(literal.Clock(c.Clock), literal.HoursFirst, literal.MinutesFirst) || c.Kind == KindDuration && c.Clock == "":
		return errors.Errorf("its clock %s is unknown", phrase.Quote(c.Clock))
	case !isFinite(c.Offset) || !isFinite(c.Unit) || c.Unit < 0 || c.Fill != nil && !isFinite(*c.Fill):
		return errors.New("its fill, offset and unit must be finite, and its unit not negative")
	case !c.Range.isValid():
		return errors.New("its range must be finite and run upwards")
	case !zeroOr(c.Decimal, DecimalPoint, DecimalComma) || utf8.RuneCountInString(c.Symbol) > 1:
		return errors.New(`its decimal mark must be "." or ",", and its symbol one character`)
	case !zeroOr(c.DateOrder, DayFirst, MonthFirst, YearFirst):
		return errors.Errorf("its date order %s is unknown", phrase.Quote(string(c.DateOrder)))
	}
	return frame.CheckNames("categories", slices.Concat(c.Categories, c.Numbered), frame.MaxCategories)
}
