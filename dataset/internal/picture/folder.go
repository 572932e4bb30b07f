package picture

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/pkg/errors"
)

var (
	pictureName = regexp.MustCompile(`(?i)\.(png|jpe?g|jpe|jfif)$`)
	foreignName = regexp.MustCompile(`(?i)\.(gif|bmp|tiff?|webp|hei[cf]|avif|jxl|jp2|p[bgp]m|dcm|dng|cr[23]|nef|arw)$`)
	// systemName matches what systems leave among a user's files. Some of it is thumbnails, or is named like pictures.
	systemName = regexp.MustCompile(`^(\..*|__MACOSX|@eaDir|\$RECYCLE\.BIN|System Volume Information|lost\+found)$`)
)

// IsNamed reports whether a file's name is that of a picture, in any format.
func IsNamed(path string) bool { return pictureName.MatchString(path) || foreignName.MatchString(path) }

// A Folder lists what lies in a folder, in order of name.
type Folder struct {
	Path     string
	Pictures []string
	Folders  []*Folder // with a picture somewhere below
	Skipped            // there, or in its folders with no picture
}

// Skipped lists what is not read.
type Skipped struct {
	Strays  []string
	Foreign []string // pictures in other formats
	Empty   []string // folders with no picture
}

// Add appends another's lists.
func (s *Skipped) Add(other Skipped) {
	s.Strays = append(s.Strays, other.Strays...)
	s.Foreign = append(s.Foreign, other.Foreign...)
	s.Empty = append(s.Empty, other.Empty...)
}

// Name is the last element of the folder's path.
func (f *Folder) Name() string { return filepath.Base(f.Path) }

// IsEmpty reports whether there is no picture at any depth.
func (f *Folder) IsEmpty() bool { return len(f.Pictures)+len(f.Folders) == 0 }

// Walk visits the folder, and then all those below it.
func (f *Folder) Walk(visit func(*Folder)) {
	visit(f)
	for _, folder := range f.Folders {
		folder.Walk(visit)
	}
}

// List lists a folder to any depth. It follows links.
func List(path string) (*Folder, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return list(path, []fs.FileInfo{info})
}

// list takes the folders from the top down to this one, since a link may lead back to any of them.
func list(path string, above []fs.FileInfo) (*Folder, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	folder := &Folder{Path: path}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		info, err := os.Stat(child)
		switch {
		case systemName.MatchString(entry.Name()), err != nil && !pictureName.MatchString(child),
			err == nil && slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
			folder.Strays = append(folder.Strays, child)
		case err != nil:
			return nil, errors.WithStack(err)
		case info.IsDir():
			below, err := list(child, append(above, info))
			if err != nil {
				return nil, err
			}
			folder.addFolder(below)
		default:
			folder.addFile(child, info)
		}
	}
	return folder, nil
}

// Gather lists each of some files and folders.
// A file becomes a Folder with one picture, or one stray.
func Gather(paths []string) ([]*Folder, error) {
	folders := make([]*Folder, len(paths))
	for i, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, errors.WithStack(err)
		}
		if !info.IsDir() {
			folders[i] = &Folder{}
			folders[i].addFile(path, info)
		} else if folders[i], err = List(path); err != nil {
			return nil, err
		}
	}
	return folders, nil
}

func (f *Folder) addFolder(below *Folder) {
	if below.IsEmpty() {
		f.Empty = append(f.Empty, below.Path)
		f.Foreign = append(f.Foreign, below.Foreign...)
	} else {
		f.Folders = append(f.Folders, below)
	}
}

// addFile takes a file that is named as a picture for one, so that a damaged picture is an error and no stray.
func (f *Folder) addFile(path string, info fs.FileInfo) {
	switch {
	case !info.Mode().IsRegular() || systemName.MatchString(info.Name()):
		f.Strays = append(f.Strays, path)
	case pictureName.MatchString(path) || startsAsPicture(path):
		f.Pictures = append(f.Pictures, path)
	case foreignName.MatchString(path):
		f.Foreign = append(f.Foreign, path)
	default:
		f.Strays = append(f.Strays, path)
	}
}

func startsAsPicture(path string) (starts bool) {
	err := (&File{Path: path}).with(func(content *io.SectionReader) error {
		starts = Starts(markAt(content, 0))
		return nil
	})
	return err == nil && starts
}
