// Package readtest is for the tests of dataset and its parts: it writes small files and checks how they are read.
package readtest

import (
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
)

// Folder writes files, whose names may have slashes, to a new folder and returns its path.
func Folder(t testing.TB, files map[string]string) string {
	top := t.TempDir()
	for name, content := range files {
		path := filepath.Join(top, name)
		testkit.Must(t, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	}
	return top
}

// File writes a file named "data" and returns its path.
func File(t testing.TB, content string) string {
	return filepath.Join(Folder(t, map[string]string{"data": content}), "data")
}

// A Func is dataset.Read, or a schema's Read.
type Func func(string, dataset.Options) (*dataset.Set, dataset.Summary, error)

// Read reads content from a file, and stops the test if that fails.
func Read(t testing.TB, read Func, content string, opts dataset.Options) (*dataset.Set, dataset.Summary) {
	t.Helper()
	return ReadPath(t, read, File(t, content), opts)
}

// ReadPath is Read for a file or folder that exists.
func ReadPath(t testing.TB, read Func, path string, opts dataset.Options) (*dataset.Set, dataset.Summary) {
	t.Helper()
	opts.KeepRare = true // in a table of a few rows, every category is rare
	set, summary, err := read(path, opts)
	testkit.Must(t, err)
	testkit.Must(t, set.Schema.Validate())
	return set, summary
}

// Schema returns the schema of a training file as a model file would give it back.
func Schema(t testing.TB, content string, opts dataset.Options) (stored *dataset.Schema) {
	t.Helper()
	set, _ := Read(t, dataset.Read, content, opts)
	saved, err := json.Marshal(set.Schema)
	testkit.Must(t, cmp.Or(err, json.Unmarshal(saved, &stored)))
	return stored
}

// Warns checks that a warning has the fragment or, if that is empty, that there is none.
func Warns(t testing.TB, summary dataset.Summary, fragment string) {
	t.Helper()
	if all := strings.Join(summary.Warnings, "\n"); !strings.Contains(all, fragment) || fragment == "" && all != "" {
		t.Errorf("got warnings %q, want %q", summary.Warnings, fragment)
	}
}

// Table returns a header and n rows.
func Table(header string, n int, row func(i int) string) string {
	return header + "\n" + strings.Join(lists.Map(dense.Indices(n), row), "\n") + "\n"
}

// Gzip packs content.
func Gzip(content string) string {
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(content))
	_ = writer.Close()
	return packed.String()
}

// Binary encodes numbers of a fixed size.
func Binary[T any](order binary.ByteOrder, values ...T) string {
	data, _ := binary.Append(nil, order, values)
	return string(data)
}

// NPY returns a .npy file of version 1.
func NPY(descr, fortran, shape, data string) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }  \n", descr, fortran, shape)
	return "\x93NUMPY\x01\x00" + Binary(binary.LittleEndian, uint16(len(header))) + header + data
}

// IDX returns an IDX file of bytes.
func IDX(data string, shape ...uint32) string {
	return "\x00\x00\x08" + string(rune(len(shape))) + Binary(binary.BigEndian, shape...) + data
}
