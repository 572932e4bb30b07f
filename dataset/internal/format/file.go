package format

import (
	"bufio"
	"compress/gzip"
	"io"
	"os"

	"github.com/pkg/errors"
)

// maxFileBytes is the limit on a file that is read whole, once unpacked.
const maxFileBytes = 1<<31 - 1

// fileReader yields a file's content, unpacked. Its errors name the file.
type fileReader struct {
	path    string
	content io.Reader
	capped  bool // it fails past maxFileBytes
	given   int64
}

// unpack reads a file that may be gzipped.
func unpack(path string, file io.Reader, capped bool) (_ *fileReader, err error) {
	buffered := bufio.NewReader(file)
	r := &fileReader{path: path, content: buffered, capped: capped}
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		r.content, err = gzip.NewReader(buffered)
	}
	return r, errors.Wrapf(err, "%s: the gzip file is damaged", path)
}

func (r *fileReader) Read(buffer []byte) (int, error) {
	n, err := r.content.Read(buffer)
	switch r.given += int64(n); {
	case r.capped && r.given >= maxFileBytes:
		err = errTooLarge(r.path)
	case !errors.Is(err, io.EOF):
		err = errors.Wrapf(err, "%s: the file is damaged or cut short", r.path)
	}
	return n, err
}

func errTooLarge(path string) error {
	return errors.Errorf("%s: its content is above the limit of 2 GiB", path)
}

// open refuses at once a file that is to be read whole, and is too large for that.
func open(path string, whole bool) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && whole && info.Size() > maxFileBytes {
		return nil, errTooLarge(path)
	}
	file, err := os.Open(path)
	return file, errors.WithStack(err)
}

// ReadFile returns a file's content, unpacked.
func ReadFile(path string) ([]byte, error) {
	file, err := open(path, true)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := unpack(path, file, true)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}
