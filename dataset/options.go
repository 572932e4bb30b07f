package dataset

import (
	"image"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
)

// Options says how to read a file. The zero value is the default, and a setting that does not apply is an error.
// Messages call each field by its command-line flag: Label is --label, LabelFile is --label-file.
//
// A column is given by its name, or else by its number from 1.
type Options struct {
	// Label is the column to predict, by default the last. Regression may have several.
	Label []string `json:"label,omitempty"`
	// Ignore lists columns that are not features.
	Ignore []string `json:"ignore,omitempty"`
	// Weight is the column that fills [Set.Weights]. It is no feature.
	Weight string `json:"weight,omitempty"`
	// Task is by default decided from the label's values.
	Task Task `json:"task,omitempty"`
	// Categorical lists columns whose values are categories, whatever they look like.
	Categorical []string `json:"categorical,omitempty"`
	// Numeric lists columns whose values are numbers, even if they look like codes, as 042 does.
	Numeric []string `json:"numeric,omitempty"`
	// Missing lists marks for a missing value, such as -999. Among numbers they join the usual
	// marks. Among text they replace them, so that "NA" can be a category.
	Missing []string `json:"missing,omitempty"`
	// LabelFile holds the labels, one row for each row of the data, which then has features only.
	// Label then picks from its columns.
	LabelFile string `json:"label_file,omitempty"`
	// Labelled leaves out the rows that have no label, for scoring a model. Training always does.
	Labelled bool `json:"labelled,omitempty"`
	// Keep lists columns whose cells [Schema.ReadChunks] hands over as they are, such as identifiers.
	// A row of empty cells is then a row of missing values, and is not skipped.
	Keep []string `json:"keep,omitempty"`

	// Size is the width and height to which training's PNG and JPEG pictures are stretched. By default it is 64×64,
	// or less for smaller pictures. It becomes part of [Schema.RowShape], which later pictures follow.
	Size image.Point `json:"size,omitzero"`

	// Bytes lets training's images of 8 bits stay bytes in [Set.X], which takes a quarter of the memory.
	// It changes nothing for other data.
	Bytes bool `json:"bytes,omitempty"`

	// Memory is a number of bytes. A table or pictures whose features would take more than half of it are refused.
	Memory int64 `json:"memory,omitempty"`
	// DropUnused lets a LIBSVM training file lose the indices that no row has, if they are most and over a thousand.
	DropUnused bool `json:"drop_unused,omitempty"`

	// Header is "yes" or "no": whether the table's first row names its columns.
	Header string `json:"header,omitempty"`
	// Separator is one character, "tab", or "space" for runs of spaces and tabs.
	Separator string `json:"separator,omitempty"`
	// Decimal is the decimal mark, "." or ",".
	Decimal string `json:"decimal,omitempty"`
	// Skip is a number of lines to pass over. Most title lines are found without it.
	Skip int `json:"skip,omitempty"`
	// Encoding is that of text without a byte-order mark, such as "windows-1252". The default is UTF-8.
	Encoding string `json:"encoding,omitempty"`
}

const (
	flagLabel       = "--label"
	flagIgnore      = "--ignore"
	flagWeight      = "--weight"
	flagCategorical = "--categorical"
	flagNumeric     = "--numeric"
	flagMissing     = "--missing"
	flagLabelFile   = "--label-file"
	flagKeep        = "--keep"
	flagHeader      = "--header"
	flagSeparator   = "--separator"
	flagDecimal     = "--decimal"
	flagSkip        = "--skip"
	flagEncoding    = "--encoding"
)

func (o Options) validate() error {
	switch {
	case o.Task != "" && o.Task != Classify && o.Task != Regress:
		return errors.Errorf("--task is %s, but must be classify or regress", phrase.Quote(string(o.Task)))
	case o.Header != "" && o.Header != "yes" && o.Header != "no":
		return errors.Errorf("--header is %s, but must be yes or no", phrase.Quote(o.Header))
	case o.Separator != "" && o.separator() == 0:
		return errors.Errorf("--separator is %s, but must be tab, space or one punctuation mark",
			phrase.Quote(o.Separator))
	case o.Decimal != "" && o.Decimal != "." && o.Decimal != ",":
		return errors.Errorf(`--decimal is %s, but must be "." or ","`, phrase.Quote(o.Decimal))
	case o.Labelled && len(o.Keep) > 0:
		return errors.New("--keep does not apply where rows with no label are left out")
	case o.Memory < 0:
		return errors.Errorf("--memory is %d bytes, but cannot be negative", o.Memory)
	case o.Size != image.Point{} && min(o.Size.X, o.Size.Y) < 1:
		return errors.Errorf("--size is %dx%d, but each side must be at least 1", o.Size.X, o.Size.Y)
	case o.Skip < 0:
		return errors.Errorf("--skip is %d, but cannot be negative", o.Skip)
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

// refuse fails if any of the flags is set, as none applies to what path holds.
func (o Options) refuse(path, holds string, flags ...string) error {
	isSet := map[string]bool{
		flagLabel:       len(o.Label) > 0,
		flagIgnore:      len(o.Ignore) > 0,
		flagWeight:      o.Weight != "",
		flagCategorical: len(o.Categorical) > 0,
		flagNumeric:     len(o.Numeric) > 0,
		flagMissing:     len(o.Missing) > 0,
		flagLabelFile:   o.LabelFile != "",
		flagKeep:        len(o.Keep) > 0,
		flagHeader:      o.Header != "",
		flagSeparator:   o.Separator != "",
		flagDecimal:     o.Decimal != "",
		flagSkip:        o.Skip != 0,
		flagEncoding:    o.Encoding != "",
	}
	if i := slices.IndexFunc(flags, func(flag string) bool { return isSet[flag] }); i >= 0 {
		return errors.Errorf("%s: %s does not apply to %s", path, flags[i], holds)
	}
	return nil
}

func (o Options) refuseTextFlags(path, holds string) error {
	return o.refuse(path, holds, flagHeader, flagSeparator, flagDecimal, flagSkip, flagEncoding)
}
