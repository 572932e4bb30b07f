package dataset

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/dataset/internal/picture"
)

// An album is the pictures that one read takes, before any is opened.
type album struct {
	format  string // for the summary
	files   []picture.File
	classes []string // of each file, "" if it has none; nil if none has
}

const formatPictures = "pictures"

func noClass(string) bool { return false }

func hasTestPictures(path string) bool {
	top, err := picture.List(path)
	return err == nil && picture.Divide(top, noClass).Test() != nil
}

// folderAlbum takes the part of the reader's folder that this read is for.
func (r *reader) folderAlbum() (*album, error) {
	top, err := picture.List(r.path)
	if err != nil {
		return nil, err
	}
	if top.IsEmpty() {
		return nil, r.errNoPictures(top.Skipped)
	}
	a := &album{format: formatPictures}
	part, others := r.choosePart(top)
	if part != top {
		a.format += " in " + r.relative(part.Path)
	}
	r.warnOfSkipped(outside(top, part, others))
	if r.fitted == nil {
		if err := r.checkClassFolders(part); err != nil {
			return nil, err
		}
	} else {
		a.add(part.Pictures, "")
	}
	for _, class := range part.Folders {
		class.Walk(func(f *picture.Folder) { a.add(f.Pictures, strings.ToValidUTF8(class.Name(), "\uFFFD")) })
	}
	// Only scoring may take a subfolder's name for a number, since one that is none is an error.
	if len(part.Folders) == 0 || r.fitted != nil && r.fitted.task() == Regress && !r.opts.Labelled {
		a.classes = nil
	}
	return a, nil
}

func (a *album) add(paths []string, class string) {
	for _, path := range paths {
		a.files, a.classes = append(a.files, picture.File{Path: path}), append(a.classes, class)
	}
}

// choosePart returns the folder to read, and those that the user will not miss, as they are for another read.
func (r *reader) choosePart(top *picture.Folder) (part *picture.Folder, others []*picture.Folder) {
	if r.fitted == nil {
		parts := picture.Divide(top, noClass)
		return parts.Train, []*picture.Folder{parts.Test()}
	}
	parts := picture.Divide(top, func(name string) bool { return r.fitted.classes.find(name) != notFound })
	switch {
	case !parts.Split && !r.opts.Labelled && len(top.Pictures) > 0: // which are to be predicted, whatever lies beside them
		return top, nil
	case !parts.Split:
		return parts.Train, nil
	case r.opts.Labelled && parts.Test() != nil:
		part = parts.Test()
	default:
		part = parts.Held[0]
	}
	return part, append(parts.Held, parts.Train)
}

// leftOut is what a read passes over.
type leftOut struct {
	picture.Skipped
	pictures []string // outside the part that is read
}

// outside returns all that is skipped in or around a part, but for what is in the others.
func outside(top, part *picture.Folder, others []*picture.Folder) (left leftOut) {
	var visit func(*picture.Folder)
	visit = func(f *picture.Folder) {
		if f == part {
			f.Walk(func(f *picture.Folder) { left.Add(f.Skipped) })
		} else if !slices.Contains(others, f) {
			left.Add(f.Skipped)
			left.pictures = append(left.pictures, f.Pictures...)
			for _, below := range f.Folders {
				visit(below)
			}
		}
	}
	visit(top)
	return left
}

func (r *reader) checkClassFolders(part *picture.Folder) error {
	if len(part.Folders) < 2 {
		return errors.Errorf("%s: training needs a subfolder of PNG or JPEG pictures for each class, "+
			"such as cat and dog, but the folder has %d", part.Path, len(part.Folders))
	}
	r.warnOfFiles("left out %s in no class's subfolder", "picture", part.Pictures)
	return nil
}

// namedAlbum takes the pictures among some files, and all those in some folders. They have no classes.
func (r *reader) namedAlbum(paths []string) (*album, error) {
	named, err := picture.Gather(paths)
	if err != nil {
		return nil, err
	}
	a := &album{format: formatPictures}
	var left leftOut
	for _, folder := range named {
		folder.Walk(func(f *picture.Folder) {
			a.add(f.Pictures, "")
			left.Add(f.Skipped)
		})
	}
	if a.classes = nil; len(a.files) == 0 {
		return nil, errors.Errorf("%s: there is no PNG or JPEG picture, and only pictures can be read several at once",
			r.path)
	}
	r.warnOfSkipped(left)
	return a, nil
}

func (r *reader) errNoPictures(skipped picture.Skipped) error {
	if len(skipped.Foreign) > 0 {
		return errors.Errorf("%s: the folder's pictures are not PNG or JPEG, so convert them: %s",
			r.path, r.listFiles(skipped.Foreign))
	}
	return r.errNoImages()
}

func (r *reader) warnOfSkipped(left leftOut) {
	r.warnOfFiles("skipped %s", "stray file", left.Strays)
	r.warnOfFiles("skipped %s in a format other than PNG and JPEG", "picture", left.Foreign)
	r.warnOfFiles("skipped %s with no pictures", "folder", left.Empty)
	r.warnOfFiles("left out %s beside the part that was read", "picture", left.pictures)
}

// warnOfFiles gives one warning for any number of files. The format has a place for their count.
func (r *reader) warnOfFiles(format, noun string, paths []string) {
	if len(paths) > 0 {
		r.warn("%s: "+format+": %s", r.path, phrase.Count(len(paths), noun), r.listFiles(paths))
	}
}

func (r *reader) listFiles(paths []string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = strconv.Quote(r.relative(path)) // not shortened, as the end matters most
	}
	return phrase.List(names)
}

// relative leaves out the reader's own folder, which a message has already named.
func (r *reader) relative(path string) string {
	return strings.TrimPrefix(path, filepath.Clean(r.path)+string(filepath.Separator))
}
