package picture

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/setting"
)

// ReadFolder reads the split of a folder that the request is for. Each of its subfolders is a class.
func ReadFolder(req *frame.Request) error {
	l := &imageList{Request: req, format: "pictures"}
	top, err := listFolder(req.Path)
	switch {
	case err != nil:
		return err
	case top.IsEmpty() && len(top.Foreign) > 0:
		return errors.Errorf("%s: the folder's pictures are not PNG or JPEG, so convert them: %s",
			req.Path, l.listFiles(top.Foreign))
	case top.IsEmpty():
		return NoImagesError(req)
	}
	chosen, others := chooseSplit(req, top)
	if chosen != top {
		l.format += " in " + l.relative(chosen.Path)
	}
	l.warnOfOutside(top, chosen, others)
	switch {
	case req.Later || req.Given[option.LabelFile]:
		l.add(chosen.Pictures, "")
	case len(chosen.Folders) < 2:
		return setting.Errorf("%s: training needs a subfolder of PNG or JPEG pictures for each class, "+
			"such as cat and dog, but the folder has %d; or name a table of their labels with %s", chosen.Path, len(chosen.Folders), option.LabelFile)
	default:
		l.warnOfFiles("left out %s in no class's subfolder", "picture", chosen.Pictures)
	}
	for _, class := range chosen.Folders {
		class.Walk(func(f *folder) { l.add(f.Pictures, strings.ToValidUTF8(class.Name(), "\uFFFD")) })
	}
	// Only scoring takes a subfolder's name for a target, since a name that is no number is an error.
	l.sorted = len(chosen.Folders) > 0 && (!req.Trained.Regression || req.Labelled) && !req.Given[option.LabelFile]
	return l.load()
}

// ReadPaths reads the pictures among some files, and all those in some folders. They have no classes.
func ReadPaths(req *frame.Request, paths []string) error {
	l := &imageList{Request: req, format: "pictures"}
	var left skipped
	for _, path := range paths {
		top, err := listFolder(path)
		if err != nil {
			return err
		}
		top.Walk(func(f *folder) {
			l.add(f.Pictures, "")
			left.Add(f.skipped)
		})
	}
	if len(l.files) == 0 {
		return errors.Errorf("%s: there is no PNG or JPEG picture, and only pictures can be read several at once", req.Path)
	}
	l.warnOfSkipped(left)
	return l.load()
}

// NoImagesError says that a folder has no images of any format for this request.
func NoImagesError(req *frame.Request) error {
	if req.Later {
		return errors.Errorf("%s: the folder has no PNG or JPEG pictures, and no IDX or CIFAR-10 files: "+
			"to read a table, name its file", req.Path)
	}
	return errors.Errorf("%s: the folder has no training images, such as subfolders of PNG or JPEG pictures, "+
		"train-images-idx3-ubyte or data_batch_1.bin: to read a table, name its file", req.Path)
}

func (l *imageList) add(paths []string, class string) {
	for _, path := range paths {
		l.files = append(l.files, file{Path: path, Class: class})
	}
}

// warnOfOutside warns of all that is skipped in or around the chosen split, but not of what is in the other splits.
func (l *imageList) warnOfOutside(top, chosen *folder, others []*folder) {
	var left skipped
	var beside []string
	var visit func(*folder)
	visit = func(f *folder) {
		if f == chosen {
			f.Walk(func(f *folder) { left.Add(f.skipped) })
		} else if !slices.Contains(others, f) {
			left.Add(f.skipped)
			beside = append(beside, f.Pictures...)
			for _, below := range f.Folders {
				visit(below)
			}
		}
	}
	visit(top)
	l.warnOfSkipped(left)
	l.warnOfFiles("left out %s beside the part that was read", "picture", beside)
}

func (l *imageList) warnOfSkipped(left skipped) {
	l.warnOfFiles("skipped %s", "stray file", left.Strays)
	l.warnOfFiles("skipped %s in a format other than PNG and JPEG", "picture", left.Foreign)
	l.warnOfFiles("skipped %s with no pictures", "folder", left.Empty)
}

// warnOfFiles gives one warning for any number of files. The format has a place for their count.
func (l *imageList) warnOfFiles(format, noun string, paths []string) {
	if len(paths) > 0 {
		l.Warn("%s: "+format+": %s", l.Path, phrase.Count(len(paths), noun), l.listFiles(paths))
	}
}

// listFiles does not shorten the paths, as their ends matter most.
func (l *imageList) listFiles(paths []string) string {
	return phrase.List(lists.Map(paths, func(path string) string { return strconv.Quote(l.relative(path)) }))
}

// relative leaves out the request's own folder, which a message has already named.
func (l *imageList) relative(path string) string {
	return strings.TrimPrefix(path, filepath.Clean(l.Path)+string(filepath.Separator))
}
