package dataset

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

func writeFolder(t testing.TB, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func writeFile(t testing.TB, content string) string {
	t.Helper()
	return filepath.Join(writeFolder(t, map[string]string{"data": content}), "data")
}

type readFunc func(string, Options) (*Set, Summary, error)

func mustRead(t testing.TB, read readFunc, content string, opts Options) (*Set, Summary) {
	t.Helper()
	return mustReadPath(t, read, writeFile(t, content), opts)
}

func mustReadPath(t testing.TB, read readFunc, path string, opts Options) (*Set, Summary) {
	t.Helper()
	set, summary, err := read(path, opts)
	if err != nil {
		t.Fatal(err)
	}
	if err := set.Schema.Validate(); err != nil {
		t.Fatal(err)
	}
	return set, summary
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func wantError(t testing.TB, err error, fragment string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), fragment) {
		t.Errorf("got error %v, want one with %q", err, fragment)
	}
}

// wantWarning with no fragment wants no warnings.
func wantWarning(t testing.TB, summary Summary, fragment string) {
	t.Helper()
	if all := strings.Join(summary.Warnings, "\n"); !strings.Contains(all, fragment) || fragment == "" && all != "" {
		t.Errorf("got warnings %q, want %q", summary.Warnings, fragment)
	}
}

// generated returns a header and n rows.
func generated(header string, n int, row func(i int) string) string {
	lines := []string{header}
	for i := range n {
		lines = append(lines, row(i))
	}
	return strings.Join(lines, "\n") + "\n"
}

func gzipped(content string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(content))
	_ = writer.Close()
	return packed.String()
}

func encoded[T any](order binary.ByteOrder, values ...T) string {
	data, err := binary.Append(nil, order, values)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func npyFile(descr, fortran, shape, data string) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }  \n", descr, fortran, shape)
	return npyMagic + "\x01\x00" + encoded(binary.LittleEndian, uint16(len(header))) + header + data
}

func idxFile(data string, shape ...uint32) string {
	return "\x00\x00\x08" + string(rune(len(shape))) + encoded(binary.BigEndian, shape...) + data
}

// stored returns the schema of a training file as a model file would give it back.
func stored(t testing.TB, content string, opts Options) *Schema {
	t.Helper()
	set, _ := mustRead(t, Read, content, opts)
	text, err := json.Marshal(set.Schema)
	equal(t, err, nil)
	return decodeSchema(t, string(text))
}

func allocatesAtMost(t testing.TB, limit uint64, work func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > limit {
		t.Errorf("allocated %d bytes, above %d", taken, limit)
	}
}
