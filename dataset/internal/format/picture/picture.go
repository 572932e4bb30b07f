// Package picture reads PNG and JPEG files, and folders of them, as upright, opaque images of one size.
package picture

import (
	"cmp"
	"image"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/setting"
)

// imageList holds the paths and classes of the images to load.
type imageList struct {
	*frame.Request
	format  string // for the summary
	files   []file
	classes []string // of each file, "" if it has none; nil if none has
}

// Suits reports whether a model whose rows have this shape can take pictures.
func Suits(rowShape []int) bool { return len(rowShape) == 3 && (rowShape[0] == 1 || rowShape[0] == 3) }

// ReadOne reads a picture from its content, or from the request's path if that is nil.
func ReadOne(req *frame.Request, content []byte) error {
	if !req.Later {
		return errors.Errorf("%s: this is one picture, but training needs a folder with a subfolder for each class", req.Path)
	}
	return (&imageList{Request: req, format: "a picture", files: []file{{Path: req.Path, Content: content}}}).load()
}

// load yields the pictures, in as many frames as the request's limit makes of them.
func (l *imageList) load() error {
	inapplicable := slices.Concat([]setting.Name{option.LabelFile, option.Keep}, option.ForText)
	if err := cmp.Or(l.Refuse("pictures", inapplicable...), l.Refuse("images", option.ForColumns...)); err != nil {
		return err
	}
	if l.Later && !Suits(l.Trained.RowShape) {
		return errors.Errorf("%s: the data is pictures, but the model was not trained on grey or colour images", l.Path)
	}
	if err := inspect(l.files); err != nil {
		return err
	}
	rows := min(len(l.files), cmp.Or(l.Limit.Rows, len(l.files)))
	size, channels := l.shape()
	if err := l.checkMemory(rows, size, channels); err != nil {
		return err
	}
	var badEXIF, vanished, dim, greyed []string
	for start := 0; start < len(l.files); start += rows {
		files := l.files[start:min(start+rows, len(l.files))]
		pictures := make([]resized, len(files))
		err := decodeEach(files, func(i int, decoded image.Image) { pictures[i] = resize(decoded, files[i].orientation, size) })
		if err != nil {
			return err
		}
		if !l.Later && !slices.ContainsFunc(pictures, func(p resized) bool { return p.Colour }) {
			channels = 1
		}
		t := &frame.Frame{Format: l.format, Rows: len(files), Classes: true}
		pixels := make([]byte, 0, len(files)*channels*size.Y*size.X)
		for i, p := range pictures {
			path := files[i].Path
			t.Files, pixels = append(t.Files, path), p.AppendTo(pixels, channels)
			badEXIF, vanished = appendIf(files[i].BadEXIF, badEXIF, path), appendIf(p.Vanished, vanished, path)
			dim, greyed = appendIf(p.Dim, dim, path), appendIf(p.Colour && channels == 1, greyed, path)
		}
		t.Images = &frame.Images{Shape: []int{channels, size.Y, size.X}, Bytes: pixels, IntBytes: 1}
		if l.classes != nil {
			t.Labels = []frame.Column{{
				Name: "label", Source: &frame.Source{Path: l.Path, Files: t.Files}, Verbatim: true,
				Text: func() []string { return slices.Clone(l.classes[start:][:t.Rows]) },
			}}
		}
		if err := l.Yield(t); err != nil {
			return err
		}
	}
	l.warnOfFiles("did not turn %s with damaged EXIF data", "picture", badEXIF)
	l.warnOfFiles("nothing is left of %s once what is transparent is made white", "picture", vanished)
	l.warnOfFiles("read %s of 16 bits as nearly black, since white is 65,535", "picture", dim)
	l.warnOfFiles("made %s grey, as training's were", "colour picture", greyed)
	return nil
}

func appendIf(applies bool, paths []string, path string) []string {
	if applies {
		return append(paths, path)
	}
	return paths
}

// shape returns the size to which the pictures are brought, and the most channels that they can need.
func (l *imageList) shape() (size image.Point, channels int) {
	if shape := l.Trained.RowShape; l.Later {
		return image.Pt(shape[2], shape[1]), shape[0]
	}
	size = cmp.Or(l.Size, defaultSize(l.files))
	if slices.ContainsFunc(l.files, func(f file) bool { return !f.Grey }) {
		return size, 3
	}
	return size, 1
}

// defaultSize is small, because training's time grows with the area.
func defaultSize(files []file) image.Point {
	const side = 64
	first := files[0].Size
	alike := !slices.ContainsFunc(files, func(f file) bool { return f.Size != first })
	small := lists.Count(files, func(f file) bool { return max(f.Size.X, f.Size.Y) < side })
	switch {
	case alike && max(first.X, first.Y) <= side:
		return first
	case 2*small > len(files):
		return image.Pt(side/2, side/2)
	}
	return image.Pt(side, side)
}

func (l *imageList) checkMemory(rows int, size image.Point, channels int) error {
	features := frame.Product(frame.MaxFeatures, channels, size.Y, size.X)
	if features == 0 {
		return setting.Errorf("%s: %s %dx%d makes more than %d features of a picture: choose a smaller one",
			l.Path, option.Size, size.X, size.Y, frame.MaxFeatures)
	}
	valueBytes := frame.FloatBytes
	if l.Bytes && !l.Later {
		valueBytes = 1
	}
	err := l.CheckBudget(rows, features, valueBytes)
	if err != nil && !l.Later {
		return setting.Errorf("%v; a %s below %dx%d takes less", err, option.Size, size.X, size.Y)
	}
	return err
}
