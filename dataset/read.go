package dataset

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"github.com/pkg/errors"
)

// Read reads training data and fits its [Schema]. The set that it returns is valid.
//
// The path is a table (CSV and its kin, LIBSVM or .npy, gzipped or not),
// or a folder of IDX or CIFAR-10 files, of which it reads the training part.
func Read(path string, opts Options) (*Set, Summary, error) {
	r := &reader{path: path, opts: opts}
	return r.read(r.fit)
}

// Read reads test data, or data to predict, and encodes it as the training data was.
// Of a folder it reads the test part, or else its only part.
//
// Columns are matched by name if this file and the training file both have a header, and otherwise by position.
// Without the label column, or if a row lacks its label, the set's Labels and Targets are nil.
// An unseen category or class is a warning, and the class is appended to the set's Classes.
//
// The schema has settled opts.Label, Ignore, Categorical and Task, so they may only repeat what it says.
// The exception is a [NumericSchema], which knows no columns: Label and Ignore then pick from this file's.
func (sc *Schema) Read(path string, opts Options) (*Set, Summary, error) {
	if err := sc.Validate(); err != nil {
		return nil, Summary{}, err
	}
	r := &reader{path: path, opts: opts, fitted: sc}
	return r.read(r.apply)
}

// reader is the state of one call to a Read.
type reader struct {
	path        string
	opts        Options
	fitted      *Schema // nil while reading training data
	marks       missingMarks
	fittedNames *vocabulary // of its columns, made on first use
	summary     Summary
	unsaid      int // warnings past maxWarnings
}

const maxWarnings = 20

func (r *reader) warn(format string, args ...any) {
	if len(r.summary.Warnings) == maxWarnings {
		r.unsaid++
		return
	}
	r.summary.Warnings = append(r.summary.Warnings, fmt.Sprintf(format, args...))
}

func (r *reader) read(encode func(*table) (*Set, error)) (*Set, Summary, error) {
	if err := r.opts.validate(); err != nil {
		return nil, Summary{}, err
	}
	marks := r.opts.Missing
	if r.fitted != nil {
		marks = slices.Concat(marks, r.fitted.Missing)
	}
	r.marks = newMissingMarks(marks)
	data, err := r.load()
	if err != nil {
		return nil, Summary{}, err
	}
	set, err := encode(data)
	if err != nil {
		return nil, Summary{}, err
	}
	summary := r.summary
	summary.Path, summary.Format = r.path, data.format
	summary.Rows, summary.Shape, summary.Classes = set.Len(), slices.Clone(set.Schema.RowShape), slices.Clone(set.Classes)
	if r.unsaid > 0 {
		summary.Warnings = append(summary.Warnings, r.path+": and "+count(r.unsaid, "more warning"))
	}
	return set, summary, nil
}

func (r *reader) load() (*table, error) {
	info, err := os.Stat(r.path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	if info.IsDir() {
		return r.loadFolder()
	}
	data, err := r.loadFile()
	if err != nil || r.opts.LabelFile == "" {
		return data, err
	}
	if len(data.labels) > 0 {
		return nil, r.opts.refuse(r.path, "a file that has its own labels", flagLabelFile)
	}
	return data, r.attachLabels(data, r.opts.LabelFile)
}

func (r *reader) loadFile() (*table, error) {
	content, err := readFile(r.path)
	if err != nil {
		return nil, err
	}
	return r.parse(content)
}

// parse tells the format from the content, since names such as .data and .txt say nothing.
func (r *reader) parse(content []byte) (*table, error) {
	switch {
	case bytes.HasPrefix(content, []byte(npyMagic)):
		return r.arrayTable(".npy", content, parseNPY)
	case isIDX(content):
		return r.arrayTable("IDX", content, parseIDX)
	}
	text, err := decodeText(r.path, content, r.opts)
	if err != nil {
		return nil, err
	}
	if r.opts.Separator == "" && isLIBSVM(text) {
		return r.parseLIBSVM(text)
	}
	return r.parseDelimited(text)
}

// attachLabels makes the columns of the file at path the labels of data.
func (r *reader) attachLabels(data *table, path string) error {
	labelReader := &reader{path: path, marks: r.marks}
	labels, err := labelReader.loadFile()
	if err == nil && labels.named && labels.rows+1 == data.rows && !r.cellsOf(labels.columns[0], nil).mostlyNumeric() {
		// In a list of words, only the count tells a header from a class that comes once.
		labelReader = &reader{path: path, marks: r.marks, opts: Options{Header: "no"}}
		labelReader.warn("%s: took the first line, %s, as a label, since the data has a row for it", path, quote(labels.columns[0].name))
		labels, err = labelReader.loadFile()
	}
	switch {
	case err != nil:
		return err
	case labels.images != nil || len(labels.labels) > 0:
		return errors.Errorf("%s: a file of labels must be a list or a table, with nothing else in it", path)
	case labels.rows != data.rows:
		return errors.Errorf("%s has %s, but %s has %s", r.path, count(data.rows, "row"), path, count(labels.rows, "label"))
	}
	for _, warning := range labelReader.summary.Warnings {
		r.warn("%s", warning)
	}
	if !labels.named {
		for i := range labels.columns {
			labels.columns[i].name = "label"
		}
	}
	data.labels = labels.columns
	makeNamesUnique(data.columns, data.labels)
	return nil
}
