package dataset

import (
	"cmp"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/dataset/internal/picture"
	"github.com/mercer/mercer/internal/literal"
)

// ReadPictures is [Schema.ReadChunks] for several PNG or JPEG files, or folders of them, in the order given.
// The chunks have no labels. A file that is no picture is skipped with a warning.
func (sc *Schema) ReadPictures(paths []string, opts Options, use func(Chunk) error) (Summary, error) {
	r, err := sc.newReader(cmp.Or(phrase.List(paths), "no files"), opts)
	if err != nil {
		return Summary{}, err
	}
	if len(paths) > 2 {
		r.path = paths[0] + " and " + phrase.Count(len(paths)-1, "other")
	}
	r.limit = sc.chunkLimit()
	return r.read(func(use func(*frame) error) error {
		a, err := r.namedAlbum(paths)
		if err != nil {
			return err
		}
		return r.loadAlbum(a, use)
	}, use)
}

func (r *reader) parsePicture(file io.Reader, use func(*frame) error) error {
	content, err := io.ReadAll(&cappedReader{path: r.path, Reader: file})
	if err != nil {
		return err
	}
	return r.loadPicture(picture.File{Path: r.path, Content: content}, use)
}

func (r *reader) loadPicture(file picture.File, use func(*frame) error) error {
	if r.fitted == nil {
		return errors.Errorf("%s: this is one picture, but training needs a folder with a subfolder for each class",
			r.path)
	}
	return r.loadAlbum(&album{format: "a picture", files: []picture.File{file}}, use)
}

// loadAlbum gives the pictures to use, in as many frames as the reader's limit makes of them.
func (r *reader) loadAlbum(a *album, use func(*frame) error) error {
	if err := r.settleForPictures(); err != nil {
		return err
	}
	if err := picture.Inspect(a.files); err != nil {
		return err
	}
	rows := min(len(a.files), cmp.Or(r.limit.Rows, len(a.files)))
	size, channels := r.pictureShape(a.files)
	if err := r.checkPictureMemory(rows, size, channels); err != nil {
		return err
	}
	var doubts pictureDoubts
	for start := 0; start < len(a.files); start += rows {
		files := a.files[start:min(start+rows, len(a.files))]
		pictures, err := picture.Read(files, size)
		if err != nil {
			return err
		}
		if r.fitted == nil && !slices.ContainsFunc(pictures, func(p picture.Picture) bool { return p.Colour }) {
			channels = 1
		}
		t := a.frame(r.path, start, len(files))
		t.images = &images{shape: []int{channels, size.Y, size.X}, wholeBytes: 1}
		t.images.levels = make([]byte, 0, len(files)*channels*size.Y*size.X)
		for i, p := range pictures {
			t.images.levels = p.AppendTo(t.images.levels, channels)
			doubts.add(files[i], p, channels)
		}
		if err := use(t); err != nil {
			return err
		}
	}
	r.warnOfPictures(doubts)
	return nil
}

// settleForPictures refuses a model or an option that does not suit pictures, and has folders' names read as classes.
func (r *reader) settleForPictures() error {
	err := cmp.Or(r.opts.refuse(r.path, formatPictures, flagLabelFile, flagKeep),
		r.opts.refuseTextFlags(r.path, formatPictures), r.refuseColumnFlags())
	switch {
	case err != nil:
		return err
	case r.fitted == nil:
		r.opts.Task = cmp.Or(r.opts.Task, Classify)
	case !r.fitted.takesPictures():
		return errors.Errorf("%s: the data is pictures, but the model was not trained on grey or colour images", r.path)
	}
	// A mark that no folder can be called displaces the usual ones, so that "NA" and "none" are classes.
	r.marks = literal.NewMissing([]string{"/"})
	return nil
}

func (sc *Schema) takesPictures() bool {
	return len(sc.RowShape) == 3 && (sc.RowShape[0] == 1 || sc.RowShape[0] == 3)
}

// frame returns some of the album's rows, still without their images.
func (a *album) frame(path string, start, rows int) *frame {
	t := &frame{format: a.format, rows: rows}
	for _, file := range a.files[start : start+rows] {
		t.files = append(t.files, file.Path)
	}
	if a.classes != nil {
		readClasses := func() []string { return slices.Clone(a.classes[start : start+rows]) }
		t.labels = []column{{name: "label", source: &source{path: path, files: t.files}, readText: readClasses}}
	}
	return t
}

// pictureDoubts lists the files that may not have been read as the user sees them.
type pictureDoubts struct{ badEXIF, vanished, dim, greyed []string }

func (d *pictureDoubts) add(file picture.File, p picture.Picture, channels int) {
	note := func(list *[]string, applies bool) {
		if applies {
			*list = append(*list, file.Path)
		}
	}
	note(&d.badEXIF, file.BadEXIF)
	note(&d.vanished, p.Vanished)
	note(&d.dim, p.Dim)
	note(&d.greyed, p.Colour && channels == 1)
}

func (r *reader) warnOfPictures(d pictureDoubts) {
	r.warnOfFiles("did not turn %s with damaged EXIF data", "picture", d.badEXIF)
	r.warnOfFiles("nothing is left of %s once what is transparent is made white", "picture", d.vanished)
	r.warnOfFiles("read %s of 16 bits as nearly black, since white is 65,535", "picture", d.dim)
	r.warnOfFiles("made %s grey, as training's were", "colour picture", d.greyed)
}
