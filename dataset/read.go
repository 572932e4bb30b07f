package dataset

import (
	"io"
	"slices"

	"github.com/mercer/mercer/dataset/internal/table"
	"github.com/mercer/mercer/internal/literal"
)

// Read reads training data and fits its [Schema]. The set that it returns is valid.
//
// The path is a table (CSV and its kin, LIBSVM or .npy, gzipped or not),
// a folder with a subfolder of PNG or JPEG pictures for each class, or a folder of IDX or CIFAR-10 files.
// Of a folder that has a training part and a test part, it reads the first.
func Read(path string, opts Options) (*Set, Summary, error) {
	r := &reader{path: path, opts: opts}
	return r.readWhole(r.loadPath)
}

// Decode is [Read] for a file's content. The name stands for the file in messages.
func Decode(name string, content io.Reader, opts Options) (*Set, Summary, error) {
	r := &reader{path: name, opts: opts}
	return r.readWhole(r.loadFrom(content))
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
// The schema has settled opts.Label, Ignore, Categorical, Numeric and Task, so they may only repeat what it says.
// The exception is a [NumericSchema], which knows no columns: Label and Ignore then pick from this file's.
//
// A set with labels has Weights if the file has the training file's weight column, or opts.Weight names another.
func (sc *Schema) Read(path string, opts Options) (*Set, Summary, error) {
	r, err := sc.newReader(path, opts)
	if err != nil {
		return nil, Summary{}, err
	}
	return r.readWhole(r.loadPath)
}

// Decode is [Schema.Read] for a file's content. The name stands for the file in messages.
func (sc *Schema) Decode(name string, content io.Reader, opts Options) (*Set, Summary, error) {
	r, err := sc.newReader(name, opts)
	if err != nil {
		return nil, Summary{}, err
	}
	return r.readWhole(r.loadFrom(content))
}

// reader is the state of one call to a Read.
type reader struct {
	path   string
	opts   Options
	fitted *training // nil until the training data is fitted
	marks  literal.Missing
	limit  table.Limit // on a chunk
	kept   []string    // the names of the columns that opts.Keep lists
	findings
}

func (sc *Schema) newReader(path string, opts Options) (*reader, error) {
	if err := sc.Validate(); err != nil {
		return nil, err
	}
	return &reader{path: path, opts: opts, fitted: newTraining(sc)}, nil
}

func (r *reader) readWhole(load loader) (*Set, Summary, error) {
	if err := r.opts.refuse(r.path, "data that is read whole", flagKeep); err != nil {
		return nil, Summary{}, err
	}
	var whole *Set
	summary, err := r.read(load, func(chunk Chunk) error {
		whole = chunk.Set
		return nil
	})
	if err != nil {
		return nil, Summary{}, err
	}
	return whole, summary, nil
}

func (r *reader) read(load loader, use func(Chunk) error) (Summary, error) {
	if err := r.opts.validate(); err != nil {
		return Summary{}, err
	}
	encode, marks := r.fit, r.opts.Missing
	if r.fitted != nil {
		encode, marks = r.apply, slices.Concat(marks, r.fitted.Missing)
	}
	r.marks = literal.NewMissing(marks)
	err := load(func(t *frame) error {
		if err := r.checkSizeOption(t); err != nil {
			return err
		}
		chunk, err := r.keptColumns(t)
		if err != nil {
			return err
		}
		if chunk.Set, err = encode(t); err != nil {
			return err
		}
		r.summary.Format = t.format
		r.summary.Rows += chunk.Set.Len()
		return use(chunk)
	})
	if err != nil {
		return Summary{}, err
	}
	return r.summarise(), nil
}
