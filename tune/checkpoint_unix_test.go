//go:build unix

package tune

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/halt"
)

func TestASearchOutlivesAFullDisk(t *testing.T) {
	if testkit.Delegated(t) {
		return
	}
	const trials = 5
	path, warnings := filepath.Join(t.TempDir(), "trials"), 0
	free := testkit.FillDisk(t, 50) // too little for the first write
	s, err := Run(t.Context(), rings, quick(trials), Options{Checkpoint: path, Warn: func(string) {
		warnings++
		free()
	}})
	testkit.Must(t, err)
	saved := 0
	for _, entry := range s.Ranking() {
		if !evaluated(t, rings, Options{Checkpoint: path, Stop: halt.Now()}, entry.Trial)[0].Unfinished {
			saved++
		}
	}
	if len(s.Ranking()) != trials || warnings != 1 || saved != trials {
		t.Errorf("%d trials ran and %d were saved, with %d warnings", len(s.Ranking()), saved, warnings)
	}
}

func TestACheckpointCannotBeAFIFO(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	testkit.Must(t, syscall.Mkfifo(path, 0o600))
	_, err := Run(t.Context(), rings, quick(1), Options{Checkpoint: path})
	testkit.Fails(t, err, "not a plain file")
}
