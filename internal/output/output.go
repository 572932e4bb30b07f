// Package output writes files without harm to what is already at their paths.
//
// A plain file is replaced whole or not at all. A symbolic link stays, and its target is written.
// A stream, which is a FIFO or a device, is written through.
package output

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
	"github.com/pkg/errors"
)

// Write writes data to path. Its error gives the cause alone, so the caller should name the path.
func Write(path string, data []byte) error {
	if IsStream(path) {
		return cause(writeThrough(path, data))
	}
	target, err := plainTarget(path)
	if err == nil {
		err = maybe.WriteFile(target, data, 0o666)
	}
	return cause(err)
}

// Check returns the error that [Write] would, as far as that can be known before the work. It changes nothing.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil // to open and close it would tell its reader that the data has ended
	}
	if IsStream(path) {
		return cause(writeThrough(path, nil))
	}
	return CheckPlain(path)
}

// CheckPlain is [Check] for a file that is to be read back, and so cannot be a stream.
func CheckPlain(path string) error {
	target, err := plainTarget(path)
	if err != nil {
		return cause(err)
	}
	folder, name := filepath.Split(target)
	probe, err := os.CreateTemp(cmp.Or(folder, "."), "."+name)
	if err != nil {
		return cause(err)
	}
	_, err = probe.WriteString("a full disk still takes an empty file")
	return cause(cmp.Or(err, probe.Close(), os.Remove(probe.Name())))
}

// IsStream reports whether path leads to something that is neither a plain file nor a folder.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// Beside returns the path of a file that goes with the one at path: its name and a suffix, in the same folder.
// It returns "" if there is no such place, as there is none for a stream.
func Beside(path, suffix string) string {
	target, err := plainTarget(path)
	if err != nil {
		return ""
	}
	return target + suffix
}

func writeThrough(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

// plainTarget follows links to a plain file, which need not exist yet.
func plainTarget(path string) (string, error) {
	switch info, err := os.Stat(path); {
	case path == "":
		return "", errors.New("the path is empty")
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err // a loop of links ends here
	case info.IsDir():
		return "", errors.New("it is a folder")
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a plain file")
	}
	link, err := os.Readlink(path)
	if err != nil {
		return path, nil //nolint:nilerr // it is no link
	}
	if !filepath.IsAbs(link) {
		folder, _ := filepath.Split(path)
		link = folder + link // Join would resolve ".." without regard to links
	}
	folder, name := filepath.Split(link)
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return "", err
	}
	return plainTarget(filepath.Join(folder, name))
}

// cause drops the path from the system's error, since that is often a temporary file's.
func cause(err error) error {
	var onPath *fs.PathError
	if errors.As(err, &onPath) {
		err = onPath.Err
	}
	return errors.WithStack(err)
}
