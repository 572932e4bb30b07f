// Package output writes files without harm to what is already at their paths.
//
// A plain file is replaced whole or not at all. A symbolic link stays, and its target is written.
// A stream, which is a FIFO or a device, is written through.
package output

import (
	"cmp"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
)

// The endings of the files that go with a model. They hold as much as it does, so they get its permissions.
const (
	Checkpoint = ".checkpoint"
	Trials     = ".trials"
	Stopped    = ".stopped"
)

// Write writes data to path. Its error gives the cause alone, so the caller should name the path.
func Write(path string, data []byte) error {
	return cause(WriteWith(path, func(file io.Writer) error {
		_, err := file.Write(data)
		return err
	}))
}

// WriteWith is [Write] for data that comes in parts. If write fails, a plain file stays as it was.
func WriteWith(path string, write func(io.Writer) error) error {
	if IsStream(path) {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(write(file), file.Close())
	}
	target, err := plainTarget(path)
	if err != nil {
		return err
	}
	file, err := createBeside(target)
	if err != nil {
		return err
	}
	if err = cmp.Or(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), target)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// createBeside makes a temporary file in the target's folder, with the permissions that the target is to have.
func createBeside(target string) (*os.File, error) {
	folder, _ := filepath.Split(target)
	like, err := os.Stat(target)
	if ending := filepath.Ext(target); ending == Checkpoint || ending == Trials || ending == Stopped {
		if model, modelErr := os.Stat(strings.TrimSuffix(target, ending)); modelErr == nil && model.Mode().IsRegular() {
			like, err = model, nil
		}
	}
	exists, permissions := err == nil, fs.FileMode(0o666)
	if exists {
		permissions = like.Mode().Perm()
	}
	file, err := os.OpenFile(folder+".mercer-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err == nil && exists {
		_ = file.Chmod(permissions) // past the umask, where the file system has permissions at all
	}
	return file, err
}

// Check returns the error that [Write] would, as far as that can be known before the work. It changes nothing.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil // to open and close it would tell its reader that the data has ended
	}
	if IsStream(path) {
		return Write(path, nil)
	}
	return CheckPlain(path)
}

// CheckPlain is [Check] for a file that is to be read back, and so cannot be a stream.
func CheckPlain(path string) error {
	target, err := plainTarget(path)
	if err != nil {
		return cause(err)
	}
	probe, err := createBeside(target)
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
