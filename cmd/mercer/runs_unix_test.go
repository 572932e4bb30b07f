//go:build unix

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
)

var ringFlags = strings.Fields("--model kmlp --label ring --ignore id,radius --width 4 --epochs 20")

// trainWith runs mercer train on rings, with wrap around its trainer.
func trainWith(t *testing.T, wrap func(trainer) trainer, flags ...string) (stdout, stderr string, err error) {
	t.Helper()
	var (
		j          job
		s          settings
		out, notes bytes.Buffer
	)
	cmd := &cobra.Command{SilenceUsage: true, RunE: func(cmd *cobra.Command, _ []string) error {
		fit, err := s.trainer()
		testkit.Must(t, err)
		return j.run(cmd, ringsFile(t, 1), wrap(fit))
	}}
	j.addFlags(cmd.Flags())
	s.addFlags(cmd.Flags())
	cmd.SetArgs(slices.Concat(ringFlags, flags))
	cmd.SetOut(&out)
	cmd.SetErr(&notes)
	err = cmd.ExecuteContext(t.Context())
	return out.String(), notes.String(), err
}

// atStep calls do at a step of the first layer.
func atStep(step int, do func(layerwise.Options)) func(trainer) trainer {
	return func(fit trainer) trainer {
		return func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
			report := options.Progress
			options.Progress = func(p layerwise.Progress) {
				if report(p); p.Stage == "layer 1" && p.Epochs > 0 && p.Step == step {
					do(options)
				}
			}
			return fit(ctx, data, options)
		}
	}
}

// sending returns a function that signals this process, and waits until the run has heard.
func sending(signal syscall.Signal) func(layerwise.Options) {
	return func(options layerwise.Options) {
		if syscall.Kill(os.Getpid(), signal) == nil {
			<-options.Stop
		}
	}
}

func predicted(t *testing.T, path string) string {
	t.Helper()
	out, err := command(t, "predict", path, ringsFile(t, 2))
	testkit.Must(t, err)
	return out
}

func TestAStoppedRunKeepsTheFinishedModelAndResumes(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		out := filepath.Join(t.TempDir(), "model")
		_, _, err := trainWith(t, atStep(-1, nil), "--out", out)
		testkit.Must(t, err)
		finished, want := readText(t, out), predicted(t, out)

		printed, _, err := trainWith(t, atStep(7, sending(signal)), "--out", out, "--json")
		if exitStatus(err) != status || !strings.Contains(printed, `"interrupted":true`) {
			t.Errorf("%v: the status is %d (%v), and it printed %s", signal, exitStatus(err), err, printed)
		}
		if readText(t, out) != finished || predicted(t, out+".stopped") == want {
			t.Error("the finished model has changed, or the stopped one is no different")
		}

		testkit.Must(t, os.Remove(out))
		_, _, err = trainWith(t, atStep(7, func(layerwise.Options) { t.Error("a step was repeated") }), "--out", out)
		testkit.Must(t, err)
		if _, err := os.Stat(out + ".checkpoint"); err == nil || predicted(t, out) != want {
			t.Error("the resumed run left its checkpoint, or ended elsewhere than an unbroken one")
		}
	}
}

func TestASignalDuringSetUpDoesNotWaitForIt(t *testing.T) {
	folder := t.TempDir()
	_, _, err := trainWith(t, func(trainer) trainer {
		return func(_ context.Context, _ *dataset.Set, options layerwise.Options) (*model.Model, error) {
			sending(syscall.SIGINT)(options)
			<-t.Context().Done() // set-up that heeds nothing
			return nil, t.Context().Err()
		}
	}, "--out", filepath.Join(folder, "model"))
	testkit.Fails(t, err, "no model to keep")
	if left, _ := os.ReadDir(folder); len(left) != 0 || exitStatus(err) != 130 {
		t.Errorf("it left %v, with the status %d", left, exitStatus(err))
	}
}

func TestAFailedSaveLosesNeitherScoresNorModel(t *testing.T) {
	folder, spare := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", spare)
	unplug := func(layerwise.Options) { _ = os.Remove(folder) }
	printed, notes, err := trainWith(t, atStep(1, unplug),
		"--out", filepath.Join(folder, "model"), "--test", ringsFile(t, 2), "--json")
	testkit.Fails(t, err, "saving")
	var r resultsJSON
	testkit.Must(t, json.Unmarshal([]byte(printed), &r))
	rescued, _ := filepath.Glob(filepath.Join(spare, "mercer-*"))
	if len(rescued) != 1 || !strings.Contains(notes, rescued[0]) {
		t.Fatalf("it saved %v, and said %s", rescued, notes)
	}
	if again := jsonResults(t, "eval", rescued[0], ringsFile(t, 2)); *again.TestError != *r.TestError {
		t.Errorf("it printed the error %v, but the model has %v", *r.TestError, *again.TestError)
	}
}

func TestEveryCommandChecksItsOutputFirst(t *testing.T) {
	data, out := ringsFile(t, 1), filepath.Join(t.TempDir(), "absent", "file")
	for _, args := range [][]string{{"demo"}, {"train", data}, {"tune", data}, {"report", "no model", data}} {
		_, err := command(t, append(args, "--out", out)...)
		if want := "mercer: --out " + out + " cannot be written"; err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %q first", args[0], err, want)
		}
	}
}

func TestOutMayBeALinkOrAFIFO(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Must(t, cmp.Or(os.Symlink("model", "link"), syscall.Mkfifo("pipe", 0o600)))
	piped := make(chan error)
	go func() {
		_, err := model.Load("pipe")
		piped <- err
	}()
	for out, kind := range map[string]fs.FileMode{"link": fs.ModeSymlink, "pipe": fs.ModeNamedPipe} {
		_, _, err := trainWith(t, atStep(-1, nil), "--out", out)
		testkit.Must(t, err)
		if info, err := os.Lstat(out); err != nil || info.Mode().Type() != kind {
			t.Fatalf("%s has been replaced (%v)", out, err)
		}
	}
	_, err := model.Load("model")
	testkit.Must(t, cmp.Or(err, <-piped))
}

func TestAFullDiskLeavesTheOldReportWhole(t *testing.T) {
	if testkit.Delegated(t) {
		return
	}
	saved, page, data := filepath.Join(t.TempDir(), "model"), tempFile(t, "the old page"), ringsFile(t, 2)
	_, _, err := trainWith(t, atStep(-1, nil), "--out", saved)
	testkit.Must(t, err)
	free := testkit.FillDisk(t, 1000)
	_, err = command(t, "report", saved, data, "--out", page)
	free()
	testkit.Fails(t, err, "writing "+page)
	if got := readText(t, page); got != "the old page" {
		t.Errorf("the page holds %.40q", got)
	}
}
