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

// A folder lists what lies in a folder, in order of name.
type folder struct {
	Path     string
	Pictures []string
	Folders  []*folder // with a picture somewhere below
	skipped            // there, or in its folders with no picture
}

// skipped lists what is not read.
type skipped struct {
	Strays  []string
	Foreign []string // pictures in other formats
	Empty   []string // folders with no picture
}

func (s *skipped) Add(other skipped) {
	s.Strays = append(s.Strays, other.Strays...)
	s.Foreign = append(s.Foreign, other.Foreign...)
	s.Empty = append(s.Empty, other.Empty...)
}

func (f *folder) Name() string { return filepath.Base(f.Path) }

// IsEmpty reports whether there is no picture at any depth.
func (f *folder) IsEmpty() bool { return len(f.Pictures)+len(f.Folders) == 0 }

// Walk visits the folder, and then all those below it.
func (f *folder) Walk(visit func(*folder)) {
	visit(f)
	for _, below := range f.Folders {
		below.Walk(visit)
	}
}

// listFolder lists a folder to any depth, or a file as if it were alone in one. It follows links.
// The folders above it are passed along because a link may lead back to any of them.
func listFolder(path string, above ...fs.FileInfo) (*folder, error) {
	f := &folder{Path: path}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, errors.WithStack(err)
	case !info.IsDir():
		f.addFile(path, info)
		return f, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	above = append(above, info)
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		info, err := os.Stat(child)
		switch {
		case systemName.MatchString(entry.Name()), err != nil && !pictureName.MatchString(child),
			err == nil && slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
			f.Strays = append(f.Strays, child)
		case err != nil: // a link to nothing, which reading it will report
			f.Pictures = append(f.Pictures, child)
		case info.IsDir():
			below, err := listFolder(child, above...)
			if err != nil {
				return nil, err
			}
			f.addFolder(below)
		default:
			f.addFile(child, info)
		}
	}
	return f, nil
}

func (f *folder) addFolder(below *folder) {
	if below.IsEmpty() {
		f.Empty = append(f.Empty, below.Path)
		f.Foreign = append(f.Foreign, below.Foreign...)
	} else {
		f.Folders = append(f.Folders, below)
	}
}

// addFile takes a file that is named as a picture for one, so that a damaged picture is named as such, and not as a stray.
func (f *folder) addFile(path string, info fs.FileInfo) {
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
	err := (&file{Path: path}).with(func(content *io.SectionReader) error {
		starts = Starts(startOf(content))
		return nil
	})
	return err == nil && starts
}
