package dataset

import (
	"cmp"
	"io"
	"slices"

	"github.com/mercer/mercer/dataset/internal/format"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
)

// A loader answers a request with frames. Every source of rows is one.
type loader func(*frame.Request) error

func decoding(content io.Reader) loader {
	return func(req *frame.Request) error { return format.Decode(req, content) }
}

// reader is the state of one read. It fits a schema to the frames of training data, and encodes later ones by it.
type reader struct {
	frame.Request
	opts       Options
	schema     *Schema
	categories map[string]*literal.Vocabulary // by the column's name
	hashed     map[string]map[uint32]int      // likewise, each hash's feature
	chunked    bool
	kept       []string // the names of the columns that opts.Keep lists
	notes
}

func newReader(path string, opts Options) *reader {
	return &reader{Request: opts.request(path), opts: opts}
}

func (sc *Schema) newReader(path string, opts Options) *reader {
	r := newReader(path, opts)
	r.schema, r.Later = sc, true
	return r
}

// index makes a valid schema ready for looking things up.
func (r *reader) index() {
	sc := r.schema
	r.Missing = literal.NewMissing(slices.Concat(r.opts.Missing, sc.Missing))
	r.Trained = frame.Trained{
		RowShape: sc.RowShape, Named: sc.Named, Encoding: sc.Encoding,
		Padding: frame.Padding(sc.Padding), Deep: sc.PixelDivisor == frame.White16, Regression: sc.task() == Regress,
		ByName: literal.NewVocabulary(namesOf(sc.Columns)), ByClass: literal.NewVocabulary(sc.Classes),
		Inputs: sc.inputColumns(), Widths: []int{sc.inputColumns(), sc.inputColumns() + sc.labelCount()},
		FirstIndex: sc.FirstIndex, Indices: sc.Indices,
	}
	for _, layout := range sc.layouts() {
		r.Trained.Widths = append(r.Trained.Widths, len(layout))
	}
	r.categories, r.hashed = map[string]*literal.Vocabulary{}, map[string]map[uint32]int{}
	for _, c := range sc.Columns {
		r.Trained.Columns = append(r.Trained.Columns,
			frame.TrainedColumn{Name: c.Name, Caption: c.Caption, Feature: c.isFeature(), Categories: c.Categories})
		if c.Kind == KindCategory {
			r.categories[c.Name] = new(literal.NewVocabulary(slices.Concat(c.Categories, c.Numbered)))
		}
		if c.Hashes != nil {
			r.hashed[c.Name] = map[uint32]int{}
		}
		for feature, hash := range c.Hashes {
			r.hashed[c.Name][hash] = feature
		}
	}
}

func (r *reader) readWhole(load loader) (whole *Set, summary Summary, err error) {
	summary, err = r.read(load, func(chunk Chunk) error {
		whole = chunk.Set
		return nil
	})
	if err != nil {
		return nil, summary, err
	}
	return whole, summary, nil
}

func (r *reader) read(load loader, use func(Chunk) error) (Summary, error) {
	encode := r.fit
	if r.Later {
		if err := r.schema.Validate(); err != nil {
			return Summary{}, err
		}
		r.index()
		encode = r.apply
	}
	if r.opts.EveryRow && !r.Later {
		return Summary{}, setting.Errorf("%s: {EveryRow} does not apply to training data", r.Path)
	}
	if !r.chunked && r.Given[option.Keep] {
		return Summary{}, r.Refuse("data that is read whole", option.Keep)
	}
	if err := r.opts.validate(); err != nil {
		return Summary{}, err
	}
	if r.chunked && r.opts.LabelFile == "" { // a file of labels is checked against the number of rows
		r.Limit = r.schema.chunkLimit()
	}
	r.Yield = func(t *frame.Frame) error {
		if err := cmp.Or(r.attachLabels(t), r.checkSizeOption(t)); err != nil {
			return err
		}
		chunk, err := r.keptColumns(t)
		if err != nil {
			return err
		}
		if chunk.Set, err = encode(t); err != nil {
			return err
		}
		r.summary.Format = t.Format
		r.summary.Rows += chunk.Set.Len()
		return use(chunk)
	}
	if err := load(&r.Request); err != nil {
		return Summary{}, err
	}
	return r.summarise(), nil
}

// A binding pairs a file's column with the schema's description of it.
type binding struct {
	*Column
	source *frame.Column
}

func bind(columns []Column, sources []frame.Column) []binding {
	return lists.Map(dense.Indices(len(columns)), func(i int) binding { return binding{&columns[i], &sources[i]} })
}

func sourcesOf(bindings []binding) []frame.Column {
	return lists.Map(bindings, func(b binding) frame.Column { return *b.source })
}

// cells returns the given rows of a column, or all if rows is nil, with no text parsed yet.
func (r *reader) cells(b binding, rows []int) *infer.Cells {
	c := infer.Unparsed(&r.Request, b.source, rows, b.NotMissing...)
	c.Clock = literal.Clock(b.Clock)
	return c
}
