package dataset

import (
	"cmp"
	"image"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/host"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
)

// Options says how to read a file. The zero value is the default, and a setting that does not apply is an error.
//
// A column is given by its name, or else by its number from 1.
type Options struct {
	// Label is the column to predict, by default the last. Regression may have several.
	Label []string `json:"label,omitempty"`
	// Ignore lists columns that are not features.
	Ignore []string `json:"ignore,omitempty"`
	// Weight is the column that fills [Set.Weights]. It is no feature.
	Weight string `json:"weight,omitempty"`
	// Group and Time are the columns that fill [Set.Groups] and [Set.Times]. By default they are found, unless they are [None].
	// Each is also a feature, unless it is ignored.
	Group string `json:"group,omitempty"`
	Time  string `json:"time,omitempty"`
	// KeepCopies sets [Set.KeepCopies].
	KeepCopies bool `json:"keep_copies,omitempty"`
	// KeepRare names every category in the [Schema], and so in a model's file. By default those of one or two rows count as none.
	KeepRare bool `json:"keep_rare,omitempty"`
	// Task is by default decided from the label's values.
	Task Task `json:"task,omitempty"`
	// Categorical lists columns whose values are categories, whatever they look like.
	Categorical []string `json:"categorical,omitempty"`
	// Numeric lists columns whose values are numbers, even if they look like codes, as 042 does.
	Numeric []string `json:"numeric,omitempty"`
	// Text lists columns of free text, whose words become features, even if they look like names.
	Text []string `json:"text,omitempty"`
	// Missing lists marks for a missing value, such as -999. Among numbers they join the usual
	// marks. Among text they replace them, so that "NA" can be a category.
	Missing []string `json:"missing,omitempty"`
	// LabelFile holds the labels, one row for each row of the data, which then has features only.
	// Label then picks from its columns.
	LabelFile string `json:"label_file,omitempty"`
	// Labelled leaves out the rows that have no label, for scoring a model. Training always does.
	Labelled bool `json:"labelled,omitempty"`
	// EveryRow is for predicting. It gives a row for each of the file's, even an empty one or a total, and does not read the labels.
	EveryRow bool `json:"every_row,omitempty"`
	// Keep lists columns whose cells [Schema.ReadChunks] hands over as they are, such as identifiers.
	// No row is then skipped, as with EveryRow.
	Keep []string `json:"keep,omitempty"`

	// Size is the width and height to which training's PNG and JPEG pictures are fitted. By default the longer side is 64,
	// or less for smaller pictures. It becomes part of [Schema.RowShape], which later pictures follow.
	Size image.Point `json:"size,omitzero"`

	// Bytes lets training's images of 8 bits stay bytes in [Set.X], which takes a quarter of the memory.
	// It changes nothing for other data.
	Bytes bool `json:"bytes,omitempty"`

	// Memory is a number of bytes, by default half of the machine's, or three quarters of a container's limit if that is less.
	// A table or pictures whose features would take more than half of it are refused.
	Memory int64 `json:"memory,omitempty"`

	// Header is by default detected.
	Header Header `json:"header,omitempty"`
	// Separator is one character, "tab", or "space" for runs of spaces and tabs.
	Separator string `json:"separator,omitempty"`
	// Decimal is by default detected.
	Decimal DecimalMark `json:"decimal,omitempty"`
	// Skip is a number of lines to pass over. Most title lines are found without it.
	Skip int `json:"skip,omitempty"`
	// Encoding is that of text without a byte-order mark, such as "windows-1252". The default is UTF-8.
	// Later text that is not UTF-8 is by default taken to be in training's.
	Encoding string `json:"encoding,omitempty"`
	// Sheet names that of a workbook. The default is the first that is neither hidden nor empty.
	Sheet string `json:"sheet,omitempty"`
}

// Task says what is predicted.
type Task string

// Header says whether a table's first row names its columns.
type Header string

// A DecimalMark comes between a number's whole part and its fraction.
type DecimalMark string

// The values of each. In [Options], the zero value leaves the choice to the data.
const (
	Classify     Task        = "classify"
	Regress      Task        = "regress"
	HeaderYes    Header      = "yes"
	HeaderNo     Header      = "no"
	DecimalPoint DecimalMark = "."
	DecimalComma DecimalMark = ","
)

func zeroOr[T ~string](value T, allowed ...T) bool {
	return value == "" || slices.Contains(allowed, value)
}

func (o Options) validate() error {
	switch {
	case !zeroOr(o.Task, Classify, Regress):
		return setting.Invalid(option.Task, phrase.Quote(string(o.Task)), "be classify or regress")
	case !zeroOr(o.Header, HeaderYes, HeaderNo):
		return setting.Invalid(option.Header, phrase.Quote(string(o.Header)), "be yes or no")
	case o.Separator != "" && o.separator() == 0:
		return setting.Invalid(option.Separator, phrase.Quote(o.Separator), "be tab, space or one punctuation mark")
	case !zeroOr(o.Decimal, DecimalPoint, DecimalComma):
		return setting.Invalid(option.Decimal, phrase.Quote(string(o.Decimal)), `be "." or ","`)
	case o.Labelled && len(o.Keep) > 0:
		return setting.Errorf("%s does not apply where rows with no label are left out", option.Keep)
	case o.Labelled && o.EveryRow:
		return setting.Errorf("{EveryRow} does not apply where rows with no label are left out")
	case o.Memory < 0:
		return setting.Errorf("%s is %d bytes, but cannot be negative", option.Memory, o.Memory)
	case o.Size != image.Point{} && min(o.Size.X, o.Size.Y) < 1:
		return setting.Errorf("%s is %dx%d, but each side must be at least 1", option.Size, o.Size.X, o.Size.Y)
	case o.Skip < 0:
		return setting.Errorf("%s is %d, but cannot be negative", option.Skip, o.Skip)
	}
	return nil
}

// separator returns 0 if none is set, or it cannot be one.
func (o Options) separator() rune {
	switch o.Separator {
	case "tab", `\t`, "\t":
		return '\t'
	case "space", " ":
		return ' '
	case "comma":
		return ','
	case "semicolon":
		return ';'
	}
	mark, size := utf8.DecodeRuneInString(o.Separator)
	if size < len(o.Separator) || mark == '"' || mark == utf8.RuneError || !unicode.In(mark, unicode.P, unicode.S) {
		return 0
	}
	return mark
}

// request returns the options as the formats take them.
func (o Options) request(path string) frame.Request {
	return frame.Request{
		Path: path, Missing: literal.NewMissing(o.Missing), Separator: o.separator(), Header: frame.Header(o.Header),
		Decimal: literal.Mark(o.Decimal), Skip: o.Skip, Encoding: o.Encoding,
		Size: o.Size, Bytes: o.Bytes, Labelled: o.Labelled, Memory: cmp.Or(o.Memory, host.Budget()),
		Sheet: o.Sheet, EveryRow: o.EveryRow || len(o.Keep) > 0, Spare: max(1, len(o.Label)) + len(o.Ignore) + min(1, len(o.Weight)),
		Given: map[setting.Name]bool{
			option.Label: len(o.Label) > 0, option.Ignore: len(o.Ignore) > 0, option.Weight: o.Weight != "",
			option.Group: !zeroOr(o.Group, None), option.Time: !zeroOr(o.Time, None),
			option.Categorical: len(o.Categorical) > 0, option.Numeric: len(o.Numeric) > 0, option.Text: len(o.Text) > 0,
			option.Missing: len(o.Missing) > 0, option.LabelFile: o.LabelFile != "", option.Keep: len(o.Keep) > 0,
			option.Header: o.Header != "", option.Separator: o.Separator != "", option.Decimal: o.Decimal != "",
			option.Skip: o.Skip != 0, option.Encoding: o.Encoding != "", option.Sheet: o.Sheet != "",
		},
	}
}
