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
	format string // for the summary
	files  []file
	sorted bool // into classes
	// These are for the warnings.
	unreadable                     []file
	badEXIF, vanished, dim, greyed []string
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

// load yields the pictures, in as many frames as the request's limit makes of them. It fails only if none can be read.
func (l *imageList) load() error {
	if err := l.Refuse("pictures", append(option.ForText, option.Keep)...); err != nil {
		return err
	}
	if err := l.Refuse("images", option.ForColumns...); err != nil && !l.Given[option.LabelFile] { // Label may pick from that
		return err
	}
	if l.Later && !Suits(l.Trained.RowShape) {
		return errors.Errorf("%s: the data is pictures, but the model was not trained on grey or colour images", l.Path)
	}
	count := len(l.files)
	for i := range l.files {
		l.files[i].Err = l.files[i].readHeader()
	}
	if l.files = lists.Filter(l.files, l.isReadable); l.files == nil {
		return l.unreadable[0].Err
	}
	c, rows := l.canvas(), min(len(l.files), cmp.Or(l.Limit.Rows, len(l.files)))
	if err := l.checkMemory(rows, c); err != nil {
		return err
	}
	for files := range slices.Chunk(l.files, rows) {
		if t := l.frame(files, c); t.Rows > 0 {
			if err := l.Yield(t); err != nil {
				return err
			}
		}
	}
	if len(l.unreadable) == count {
		return l.unreadable[0].Err
	}
	l.warn()
	return nil
}

// isReadable notes a file that is not.
func (l *imageList) isReadable(f file) bool {
	if f.Err != nil {
		l.unreadable = append(l.unreadable, f)
	}
	return f.Err == nil
}

func (l *imageList) frame(files []file, c canvas) *frame.Frame {
	const batch, twelveBits = 256, 16 // pictures; as a byte
	area := c.Size.X * c.Size.Y
	im := &frame.Images{Shape: []int{c.Channels, c.Size.Y, c.Size.X}, Padding: c.Padding, IntBytes: 1}
	if c.Deep {
		im.IntBytes, im.Pixels = 2, make([]float32, 0, len(files)*c.Channels*area)
	} else {
		im.Bytes = make([]byte, 0, len(files)*c.Channels*area)
	}
	t, colour := &frame.Frame{Format: l.format, Classes: l.sorted, Images: im}, false
	var classes []string
	for files := range slices.Chunk(files, batch) {
		pictures := make([]resized, len(files))
		decodeEach(files, func(i int, decoded image.Image) { pictures[i] = c.resize(decoded, files[i].orientation) })
		for i, p := range pictures {
			f := files[i]
			if !l.isReadable(f) {
				continue
			}
			if t.Files, classes, colour = append(t.Files, f.Path), append(classes, f.Class), colour || p.Colour; c.Deep {
				im.Pixels = appendLevels(im.Pixels, p, c.Channels)
			} else {
				im.Bytes = appendLevels(im.Bytes, p, c.Channels)
			}
			note(&l.badEXIF, f.BadEXIF, f.Path)
			note(&l.vanished, p.Vanished, f.Path)
			note(&l.greyed, p.Colour && c.Channels == 1, f.Path)
			note(&l.dim, f.Deep && !c.Deep && slices.Max(slices.Concat(p.Planes[:]...)) <= twelveBits, f.Path)
		}
	}
	if t.Rows = len(t.Files); !l.Later && !colour && c.Channels > 1 {
		im.Shape[0], im.Bytes, im.Pixels = 1, firstPlanes(im.Bytes, area), firstPlanes(im.Pixels, area)
	}
	if l.sorted {
		source := &frame.Source{Path: l.Path, Files: t.Files}
		t.Labels = []frame.Column{{Name: "label", Source: source, Verbatim: true, Text: func() []string { return slices.Clone(classes) }}}
	}
	return t
}

func firstPlanes[T byte | float32](pixels []T, area int) (grey []T) {
	for picture := range slices.Chunk(pixels, 3*area) {
		grey = append(grey, picture[:area]...)
	}
	return grey
}

func note(paths *[]string, applies bool, path string) {
	if applies {
		*paths = append(*paths, path)
	}
}

func (l *imageList) warn() {
	const explained = 5
	for _, f := range l.unreadable[:min(len(l.unreadable), explained)] {
		l.Warn("left out %v", f.Err)
	}
	others := l.unreadable[min(len(l.unreadable), explained):]
	l.warnOfFiles("left out %s that cannot be read", "other picture", lists.Map(others, func(f file) string { return f.Path }))
	l.warnOfFiles("did not turn %s with damaged EXIF data", "picture", l.badEXIF)
	l.warnOfFiles("nothing is left of %s once what is transparent is made white", "picture", l.vanished)
	l.warnOfFiles("read %s of 16 bits as nearly black, since training's had 8", "picture", l.dim)
	l.warnOfFiles("made %s grey, as training's were", "colour picture", l.greyed)
}

func (l *imageList) checkMemory(rows int, c canvas) error {
	features := frame.Product(frame.MaxFeatures, c.Channels, c.Size.Y, c.Size.X)
	if features == 0 {
		return setting.Errorf("%s: %s %dx%d makes more than %d features of a picture: choose a smaller one",
			l.Path, option.Size, c.Size.X, c.Size.Y, frame.MaxFeatures)
	}
	valueBytes := frame.FloatBytes
	if l.Bytes && !l.Later && !c.Deep {
		valueBytes = 1
	}
	err := l.CheckBudget(rows, features, valueBytes)
	if err != nil && !l.Later {
		return setting.Errorf("%v; a %s below %dx%d takes less", err, option.Size, c.Size.X, c.Size.Y)
	}
	return err
}
