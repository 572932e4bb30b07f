package dataset

import (
	"cmp"
	"io"
	"slices"

	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/format"
	"github.com/mercer/mercer/dataset/internal/format/picture"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
)

// A Chunk is some consecutive rows of a file.
type Chunk struct {
	// Set has labels if each of these rows does or, with [Options.Labelled], if any does.
	// Its Classes are the schema's, then the unseen ones so far.
	Set *Set
	// Kept holds each row's cells in the columns of [Options.Keep], as the file has them. KeptNames names those.
	// Pictures have the one column "file", with their paths, unless [Options.Labelled] is set.
	Kept      [][]string
	KeptNames []string
	// KeptTypes has the type that the source declares for each cell of Kept.
	KeptTypes [][]cell.Type
}

// ReadChunks is [Schema.Read] in constant memory: it calls use with each chunk of rows, and stops at an error.
// The summary covers the whole file. Most formats are read in parts, but an array,
// a folder of IDX or CIFAR-10 files, or data with a LabelFile is one chunk.
func (sc *Schema) ReadChunks(path string, opts Options, use func(Chunk) error) (Summary, error) {
	return sc.readChunks(path, opts, format.Read, use)
}

// DecodeChunks is [Schema.ReadChunks] for a file's content. The name stands for the file in messages.
func (sc *Schema) DecodeChunks(name string, content io.Reader, opts Options, use func(Chunk) error) (Summary, error) {
	return sc.readChunks(name, opts, decoding(content), use)
}

// ReadPictures is [Schema.ReadChunks] for several PNG or JPEG files, or folders of them, in the order given.
// The chunks have no labels. A file that is no picture is skipped with a warning.
func (sc *Schema) ReadPictures(paths []string, opts Options, use func(Chunk) error) (Summary, error) {
	name := cmp.Or(phrase.List(paths), "no files")
	if len(paths) > 2 {
		name = paths[0] + " and " + phrase.Count(len(paths)-1, "other")
	}
	return sc.readChunks(name, opts, func(req *frame.Request) error { return picture.ReadPaths(req, paths) }, use)
}

func (sc *Schema) readChunks(name string, opts Options, load loader, use func(Chunk) error) (Summary, error) {
	r := sc.newReader(name, opts)
	r.chunked = true
	return r.read(load, use)
}

// chunkLimit leaves room for the predictions too, which take some tens of bytes for each class or target.
func (sc *Schema) chunkLimit() frame.Limit {
	const mostRows, budget = 4096, 16 << 20
	rowBytes := 4*sc.features() + 64*(len(sc.Classes)+sc.Targets)
	return frame.Limit{Rows: max(1, min(mostRows, budget/rowBytes)), Bytes: budget / 4}
}

// keptColumns returns a chunk that lacks only its Set.
func (r *reader) keptColumns(t *frame.Frame) (Chunk, error) {
	if t.Files != nil && !r.opts.Labelled {
		return r.keep(t, frame.Column{Name: "file", Text: func() []string { return t.Files }}), nil
	}
	if len(r.opts.Keep) == 0 {
		return Chunk{}, nil
	}
	if t.Images != nil {
		return Chunk{}, r.Refuse("images", option.Keep)
	}
	columns := slices.Concat(t.Columns, t.Labels)
	indices, err := findColumns(r.Path, option.Keep, r.opts.Keep, frame.Names(columns))
	if err != nil {
		return Chunk{}, err
	}
	columns = dense.Pick(columns, indices)
	r.kept = frame.Names(columns)
	return r.keep(t, columns...), nil
}

func (r *reader) keep(t *frame.Frame, columns ...frame.Column) Chunk {
	chunk := Chunk{Kept: make([][]string, t.Rows), KeptTypes: make([][]cell.Type, t.Rows), KeptNames: frame.Names(columns)}
	for _, col := range columns {
		if col.Verbatim = true; col.Untrimmed != nil { // so that a -999 stays one
			col.Text = col.Untrimmed
		}
		c := infer.Unparsed(&r.Request, &col, nil)
		for i := range chunk.Kept {
			chunk.Kept[i], chunk.KeptTypes[i] = append(chunk.Kept[i], c.Spelling(i)), append(chunk.KeptTypes[i], c.Type(i))
		}
	}
	return chunk
}
