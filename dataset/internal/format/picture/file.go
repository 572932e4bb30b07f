package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"slices"

	"github.com/bep/imagemeta"
	"github.com/pkg/errors"
)

// The limits, which docs/data.md states. A side has its own because resizing takes memory for each row.
const (
	maxPixels = 1 << 26
	maxSide   = 1 << 15
)

type format struct {
	name, start  string
	metadata     imagemeta.ImageFormat
	decodeConfig func(io.Reader) (image.Config, error)
	decode       func(io.Reader) (image.Image, error)
}

// formats stands in for package image's registry, so that what a program imports cannot change what is read.
var formats = []format{
	{"PNG", "\x89PNG\r\n\x1a\n", imagemeta.PNG, png.DecodeConfig, png.Decode},
	{"JPEG", "\xff\xd8\xff", imagemeta.JPEG, jpeg.DecodeConfig, decodeJPEG},
}

const markBytes = 8 // the longest start of a format

func formatOf(start []byte) *format {
	if i := slices.IndexFunc(formats, func(f format) bool { return bytes.HasPrefix(start, []byte(f.start)) }); i >= 0 {
		return &formats[i]
	}
	return nil
}

// Starts reports whether these are the first bytes of a PNG or JPEG file.
func Starts(start []byte) bool { return formatOf(start) != nil }

// A file is a picture that is not yet decoded.
type file struct {
	Path    string
	Content []byte // if it is not nil, Path is only a name
	Class   string // "" if it has none
	Err     error  // why it cannot be read

	// readHeader fills in the rest.
	Size        image.Point // when upright
	Grey        bool        // the format leaves no room for colour
	Deep        bool        // it has 16 bits
	BadEXIF     bool
	format      *format
	orientation orientation
}

// with calls use on the file's content, and names the file in any error.
func (f *file) with(use func(*io.SectionReader) error) error {
	if f.Content != nil {
		return errors.WithMessage(use(io.NewSectionReader(bytes.NewReader(f.Content), 0, int64(len(f.Content)))), f.Path)
	}
	opened, err := os.Open(f.Path)
	if err != nil {
		return errors.WithStack(err)
	}
	defer func() { _ = opened.Close() }()
	info, err := opened.Stat()
	if err != nil {
		return errors.WithStack(err)
	}
	return errors.WithMessage(use(io.NewSectionReader(opened, 0, info.Size())), f.Path)
}

func fromStart(content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(content, 0, content.Size())
}

// startOf returns the first bytes: fewer, or none, if they cannot be read.
func startOf(content io.ReaderAt) []byte {
	mark := make([]byte, markBytes)
	n, _ := content.ReadAt(mark, 0)
	return mark[:n]
}

func (f *file) readHeader() error {
	return f.with(func(content *io.SectionReader) error {
		if content.Size() == 0 {
			return errors.New("the file is empty: replace it or remove it")
		}
		if f.format = formatOf(startOf(content)); f.format == nil {
			return errors.New("the content is neither PNG nor JPEG: convert the file or remove it")
		}
		config, err := f.format.decodeConfig(fromStart(content))
		if err != nil {
			return f.damaged(err)
		}
		if err := checkSize(config.Width, config.Height); err != nil {
			return err
		}
		metadata := io.ReadSeeker(fromStart(content))
		if f.format.metadata == imagemeta.JPEG {
			metadata = exifOfJPEG(fromStart(content))
		}
		f.orientation, err = readOrientation(metadata, f.format.metadata)
		f.BadEXIF = err != nil
		f.Size = f.orientation.turn(image.Pt(config.Width, config.Height))
		f.Grey = config.ColorModel == color.GrayModel || config.ColorModel == color.Gray16Model
		f.Deep = slices.Contains([]color.Model{color.Gray16Model, color.RGBA64Model, color.NRGBA64Model}, config.ColorModel)
		return nil
	})
}

func checkSize(width, height int) error {
	switch {
	case width < 1 || height < 1:
		return errors.New("the picture has no pixels: replace it or remove it")
	case max(width, height) > maxSide || width*height > maxPixels:
		return errors.Errorf("the picture is %d×%d, above the limit of %d million pixels or %d a side: shrink it",
			width, height, maxPixels/1_000_000, maxSide)
	}
	return nil
}

func (f *file) decode() (decoded image.Image, err error) {
	err = f.with(func(content *io.SectionReader) error {
		decoded, err = f.format.decode(content)
		return f.damaged(err)
	})
	return decoded, err
}

func (f *file) damaged(err error) error {
	if errors.As(err, new(jpeg.UnsupportedError)) || errors.As(err, new(png.UnsupportedError)) {
		return errors.WithMessagef(err, "this kind of %s file cannot be read, so save it again", f.format.name)
	}
	return errors.WithMessagef(err, "the %s file is damaged or cut short", f.format.name)
}
