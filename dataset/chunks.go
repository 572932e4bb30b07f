package dataset

import (
	"io"
	"slices"

	"github.com/mercer/mercer/dataset/internal/table"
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
}

// ReadChunks is [Schema.Read] in constant memory: it calls use with each chunk of rows, and stops at an error.
// The summary covers the whole file. Only text and pictures are read in parts: an array,
// a folder of IDX or CIFAR-10 files, or data with a LabelFile is one chunk.
func (sc *Schema) ReadChunks(path string, opts Options, use func(Chunk) error) (Summary, error) {
	r, err := sc.newReader(path, opts)
	if err != nil {
		return Summary{}, err
	}
	r.limit = sc.chunkLimit()
	return r.read(r.loadPath, use)
}

// DecodeChunks is [Schema.ReadChunks] for a file's content. The name stands for the file in messages.
func (sc *Schema) DecodeChunks(name string, content io.Reader, opts Options, use func(Chunk) error) (Summary, error) {
	r, err := sc.newReader(name, opts)
	if err != nil {
		return Summary{}, err
	}
	r.limit = sc.chunkLimit()
	return r.read(r.loadFrom(content), use)
}

// chunkLimit leaves room for the predictions too, which take some tens of bytes for each class or target.
func (sc *Schema) chunkLimit() table.Limit {
	const mostRows, budget = 4096, 16 << 20
	rowBytes := 4*sc.features() + 64*(len(sc.Classes)+sc.Targets)
	return table.Limit{Rows: max(1, min(mostRows, budget/rowBytes)), Bytes: budget / 4}
}

// keptColumns returns a chunk that lacks only its Set.
func (r *reader) keptColumns(t *frame) (Chunk, error) {
	if t.files != nil && !r.opts.Labelled {
		return Chunk{Kept: slices.Collect(slices.Chunk(t.files, 1)), KeptNames: []string{"file"}}, nil
	}
	if len(r.opts.Keep) == 0 {
		return Chunk{}, nil
	}
	if t.images != nil {
		return Chunk{}, r.opts.refuse(r.path, "images", flagKeep)
	}
	columns := slices.Concat(t.columns, t.labels)
	indices, err := r.findColumns(flagKeep, r.opts.Keep, namesOf(columns))
	if err != nil {
		return Chunk{}, err
	}
	columns = pick(columns, indices)
	r.kept = namesOf(columns)
	chunk := Chunk{Kept: make([][]string, t.rows), KeptNames: namesOf(columns)}
	for _, col := range columns {
		c := (&reader{}).unparsed(col, nil) // with no marks, so that a -999 stays one
		for i := range chunk.Kept {
			chunk.Kept[i] = append(chunk.Kept[i], c.spelling(i))
		}
	}
	return chunk, nil
}
