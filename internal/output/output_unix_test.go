//go:build unix

package output_test

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/output"
)

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func isStill(t *testing.T, path string, kind fs.FileMode) {
	t.Helper()
	if info, err := os.Lstat(path); err != nil || info.Mode()&kind == 0 {
		t.Errorf("%s is no longer a %v (%v)", path, kind, err)
	}
}

func TestLinksStayAndTheirTargetIsWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Must(t, cmp.Or(os.MkdirAll("store/deep", 0o700), os.Symlink("store/deep", "shortcut"),
		os.Symlink("../file", "store/deep/link"), os.Symlink("shortcut/link", "latest")))
	for _, text := range []string{"while the link dangles", "again"} {
		testkit.Must(t, cmp.Or(output.Check("latest"), output.Write("latest", []byte(text))))
		holds(t, "store/file", text)
		isStill(t, "latest", fs.ModeSymlink)
	}
	if got := output.Beside("latest", ".more"); got != "store/file.more" {
		t.Errorf("the file beside it is %q", got)
	}
}

func TestAFIFOIsWrittenThrough(t *testing.T) {
	path, written := filepath.Join(t.TempDir(), "pipe"), make(chan error)
	testkit.Must(t, cmp.Or(syscall.Mkfifo(path, 0o600), output.Check(path)))
	go func() { written <- output.Write(path, []byte("data")) }()
	holds(t, path, "data")
	testkit.Must(t, <-written)
	isStill(t, path, fs.ModeNamedPipe)
	testkit.Fails(t, output.CheckPlain(path), "not a plain file")
	if got := output.Beside(path, ".more"); got != "" {
		t.Errorf("the file beside a FIFO is %q", got)
	}
}

func TestAFullDiskLeavesTheOldFileAlone(t *testing.T) {
	if testkit.Delegated(t) {
		return
	}
	t.Chdir(t.TempDir())
	testkit.Must(t, output.Write("file", []byte("old")))
	free := testkit.FillDisk(t, 4)
	checked, written := output.Check("file"), output.Write("file", []byte("much longer"))
	free()
	testkit.Fails(t, checked, "too large")
	testkit.Fails(t, written, "too large")
	holds(t, "file", "old")
	if left, _ := os.ReadDir("."); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestCheckFindsWhatWriteWould(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Must(t, cmp.Or(os.Symlink("loop", "loop"), os.Symlink("absent/file", "astray"), os.Mkdir("folder", 0o700)))
	for path, phrase := range map[string]string{
		"folder": "is a folder", "absent/file": "no such", "astray": "no such", "loop": "links", "": "empty",
	} {
		testkit.Fails(t, output.Check(path), phrase)
		testkit.Fails(t, output.Write(path, nil), phrase)
	}
}

func TestWhatGoesWithAModelGetsItsPermissions(t *testing.T) {
	folder := t.TempDir()
	model := filepath.Join(folder, "model")
	testkit.Must(t, os.WriteFile(model, nil, 0o600))
	for _, ending := range []string{"", output.Checkpoint, output.Trials, output.Stopped} {
		before, _ := os.ReadDir(folder)
		testkit.Must(t, output.WriteWith(model+ending, func(io.Writer) error {
			entries, _ := os.ReadDir(folder)
			testkit.Equal(t, len(entries), len(before)+1)
			temporary, err := entries[0].Info()
			testkit.Equal(t, temporary.Mode().Perm(), 0o600)
			return err
		}))
		info, err := os.Stat(model + ending)
		testkit.Must(t, err)
		testkit.Equal(t, info.Mode().Perm(), 0o600)
	}
}
