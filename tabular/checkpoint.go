package tabular

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/output"
)

// saved is what takes many steps to find, under each machine's name. The rest follows from it and the seed.
type saved struct {
	Run      [sha256.Size]byte
	Layers   map[string]firstLayer
	Descents map[string]ridge.State
}

// resume reads the checkpoint, if there is one.
func (f *fitting) resume() error {
	f.saved, f.written = saved{Layers: map[string]firstLayer{}, Descents: map[string]ridge.State{}}, time.Now()
	if f.Checkpoint == "" {
		return nil
	}
	if err := output.CheckPlain(f.Checkpoint); err != nil {
		return errors.Wrapf(err, "the checkpoint %s cannot be written", f.Checkpoint)
	}
	hash, t := sha256.New(), f.training
	hash.Write(t.x.Raw)
	hash.Write(fmt.Append(nil, f.Seed, f.sample.Rows, len(f.coding.codes), f.centers(), f.exactRows(),
		t.rows, t.labels, t.values, t.weights))
	run := [sha256.Size]byte(hash.Sum(nil))
	contents, err := os.ReadFile(f.Checkpoint)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.saved.Run = run
	case err != nil:
		return errors.Wrap(err, "reading the checkpoint")
	case gob.NewDecoder(bytes.NewReader(contents)).Decode(&f.saved) != nil || f.saved.Run != run:
		return errors.Errorf("the checkpoint %s is of a run with other data or settings: delete it to start afresh",
			f.Checkpoint)
	}
	return nil
}

// save writes the checkpoint, if one is due or the run has been stopped. It only warns of a failure.
func (f *fitting) save() {
	if f.Checkpoint == "" || !halt.Asked(f.Stop) && time.Since(f.written) < cmp.Or(f.CheckpointEvery, 30*time.Second) {
		return
	}
	var contents bytes.Buffer
	f.written = time.Now()
	err := gob.NewEncoder(&contents).Encode(f.saved)
	if err == nil {
		err = output.Write(f.Checkpoint, contents.Bytes())
	}
	if err != nil {
		f.warn("checkpoint", "%s cannot be written (%v), so this run cannot be resumed", f.Checkpoint, err)
		f.Checkpoint = ""
	}
}
