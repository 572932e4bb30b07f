package dataset

import (
	"bufio"
	"compress/gzip"
	"io"
	"os"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mercer/mercer/dataset/internal/phrase"
)

// unpack returns the content of a file, which may be gzipped.
func unpack(path string, file io.Reader) (*bufio.Reader, error) {
	buffered := bufio.NewReader(file)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" {
		return bufio.NewReader(namedReader{path, buffered}), nil
	}
	unpacked, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, errors.Wrapf(err, "%s: the gzip file is damaged", path)
	}
	return bufio.NewReader(namedReader{path, unpacked}), nil
}

// namedReader says in its errors which file they are about.
type namedReader struct {
	path string
	io.Reader
}

func (r namedReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errors.Wrapf(err, "%s: the file is damaged or cut short", r.path)
	}
	return n, err
}

// cappedReader fails once it has given as much as may be held in memory.
type cappedReader struct {
	path string
	io.Reader
	given int64
}

func (r *cappedReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if r.given += int64(n); r.given >= maxFileBytes {
		err = errTooLarge(r.path)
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

// readFile returns a file's content, unpacked.
// Parsers check what a header declares against this, so a header cannot make them allocate.
func readFile(path string) ([]byte, error) {
	file, err := open(path, true)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := unpack(path, file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(&cappedReader{path: path, Reader: content})
}

// decodeText returns content as UTF-8.
func decodeText(content io.Reader, encodingName string) (io.Reader, error) {
	charset := encoding.Nop
	if encodingName != "" {
		var err error
		if charset, err = htmlindex.Get(encodingName); err != nil {
			return nil, errors.Errorf("--encoding %s is unknown: use a name such as utf-8, windows-1252 or utf-16le",
				phrase.Quote(encodingName))
		}
	}
	return transform.NewReader(content, unicode.BOMOverride(charset.NewDecoder())), nil
}
