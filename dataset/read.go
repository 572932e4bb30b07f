package dataset

import (
	"io"

	"github.com/mercer/mercer/dataset/internal/format"
)

// Read reads training data and fits its [Schema]. The set that it returns is valid.
//
// The path is a table (CSV and its kin, JSON Lines, LIBSVM, .npy, or an imported format, gzipped or not),
// a folder with a subfolder of PNG or JPEG pictures for each class, or a folder of IDX or CIFAR-10 files.
// Of a folder that has a training part and a test part, it reads the first.
func Read(path string, opts Options) (*Set, Summary, error) {
	return newReader(path, opts).readWhole(format.Read)
}

// Decode is [Read] for a file's content. The name stands for the file in messages.
func Decode(name string, content io.Reader, opts Options) (*Set, Summary, error) {
	return newReader(name, opts).readWhole(decoding(content))
}

// Read reads test data, or data to predict, and encodes it as the training data was.
// Of a folder it reads the test part, or else its only part.
// Pictures, in a folder or singly, are brought to the size and channels of training's images.
//
// Columns are matched by name if this file and the training file both have a header, and otherwise by position.
// Without the label column the set's Labels and Targets are nil. So they are if a row lacks its label,
// unless opts.Labelled leaves such rows out.
// An unseen category or class is a warning, and the class is appended to the set's Classes.
//
// The schema has settled opts.Label, Ignore, Categorical, Numeric, Group, Time and Task, so they may only repeat what it says.
// The exception is a [NumericSchema], which knows no columns: Label and Ignore then pick from this file's.
//
// A set with labels has Weights if the file has the training file's weight column, or opts.Weight names another.
func (sc *Schema) Read(path string, opts Options) (*Set, Summary, error) {
	return sc.newReader(path, opts).readWhole(format.Read)
}

// Decode is [Schema.Read] for a file's content. The name stands for the file in messages.
func (sc *Schema) Decode(name string, content io.Reader, opts Options) (*Set, Summary, error) {
	return sc.newReader(name, opts).readWhole(decoding(content))
}

// HasTestPart reports whether path is a folder of pictures, or of IDX or CIFAR-10 files, with its own test part,
// which [Schema.Read] then reads. Pictures count only if they are sorted into classes.
func HasTestPart(path string) bool { return format.HasTestSplit(path) }
