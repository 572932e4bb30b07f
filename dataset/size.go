package dataset

import (
	"image"
	"slices"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/picture"
)

// pictureShape returns the size to which pictures are brought, and the most channels that they can need.
func (r *reader) pictureShape(files []picture.File) (size image.Point, channels int) {
	if r.fitted != nil {
		return r.fitted.imageSize(), r.fitted.RowShape[0]
	}
	if size = r.opts.Size; size == (image.Point{}) {
		size = defaultSize(files)
	}
	if slices.ContainsFunc(files, func(f picture.File) bool { return !f.Grey }) {
		return size, 3
	}
	return size, 1
}

// defaultSize is small, because training's time grows with the area.
func defaultSize(files []picture.File) image.Point {
	const side = 64
	first := files[0].Size
	alike := !slices.ContainsFunc(files, func(f picture.File) bool { return f.Size != first })
	small := countFunc(files, func(f picture.File) bool { return max(f.Size.X, f.Size.Y) < side })
	switch {
	case alike && max(first.X, first.Y) <= side:
		return first
	case 2*small > len(files):
		return image.Pt(side/2, side/2)
	}
	return image.Pt(side, side)
}

// imageSize is zero if the rows are not images.
func (sc *Schema) imageSize() image.Point {
	if len(sc.RowShape) != 3 {
		return image.Point{}
	}
	return image.Pt(sc.RowShape[2], sc.RowShape[1])
}

// checkSizeOption lets later data only repeat the size that training settled.
func (r *reader) checkSizeOption(t *frame) error {
	switch {
	case r.opts.Size == image.Point{}:
		return nil
	case r.fitted == nil && t.files == nil, r.fitted != nil && len(r.fitted.RowShape) != 3:
		return errors.Errorf("%s: --size applies only to PNG and JPEG pictures", r.path)
	case r.fitted != nil && r.opts.Size != r.fitted.imageSize():
		size := r.fitted.imageSize()
		return errors.Errorf("%s: the model takes pictures of %dx%d, so leave out --size", r.path, size.X, size.Y)
	}
	return nil
}

func (r *reader) checkPictureMemory(rows int, size image.Point, channels int) error {
	features, ok := product([]int{channels, size.Y, size.X}, maxFeatures)
	if !ok {
		return errors.Errorf("%s: --size %dx%d makes more than %d features of a picture: choose a smaller one",
			r.path, size.X, size.Y, maxFeatures)
	}
	valueBytes := floatBytes
	if r.opts.Bytes && r.fitted == nil {
		valueBytes = 1
	}
	err := r.checkBudget(rows, features, valueBytes)
	if err != nil && r.fitted == nil {
		return errors.Errorf("%s; a --size below %dx%d takes less", err.Error(), size.X, size.Y)
	}
	return err
}
