package layerwise

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding"
	"encoding/gob"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/output"
	"github.com/mercer/mercer/train"
)

// A checkpoint holds the state of each run of the epoch loop so far. All that happens between
// those runs follows from the seed, so a resumed session repeats it and finds the same features.
type checkpoint struct {
	path    string
	every   time.Duration
	written time.Time
	next    int
	saved   savedRuns
	unsaved bool // saved holds more than the file does
	failing bool // the last write failed, and the user has been told
	stop    <-chan struct{}
	warn    func(stage, warning string)
}

type savedRuns struct {
	Data [sha256.Size]byte
	Runs []savedRun
}

type savedRun struct {
	Settings string
	State    []byte
}

func openCheckpoint(s *session, data ...[]byte) (*checkpoint, error) {
	if s.Checkpoint == "" {
		if s.CheckpointEvery != 0 {
			return nil, errors.New("CheckpointEvery does not apply without a Checkpoint")
		}
		return nil, nil
	}
	if err := output.CheckPlain(s.Checkpoint); err != nil {
		return nil, errors.Wrapf(err, "the checkpoint %s cannot be written", s.Checkpoint)
	}
	hash := sha256.New()
	for _, block := range data {
		hash.Write(block)
	}
	hash.Write(fmt.Append(nil, s.Seed, s.labels, s.targets, s.validation, s.weights, s.ClassWeights))
	c := &checkpoint{
		path: s.Checkpoint, every: cmp.Or(s.CheckpointEvery, 30*time.Second), written: time.Now(),
		stop: s.Stop, warn: s.warn,
	}
	fingerprint := [sha256.Size]byte(hash.Sum(nil))
	contents, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		c.saved.Data = fingerprint
		return c, nil
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(contents)).Decode(&c.saved)
	}
	if err != nil {
		return nil, errors.Wrapf(err, "%s cannot be read as a checkpoint", c.path)
	}
	if c.saved.Data != fingerprint {
		return nil, c.foreign("other data or another seed")
	}
	return c, nil
}

func (c *checkpoint) foreign(what string) error {
	return errors.Errorf("the checkpoint %s is of a run with %s: delete it to start afresh", c.path, what)
}

// attach makes the next run resume from its saved state, and save its own.
func (c *checkpoint) attach(p *train.Problem, settings string) error {
	index := c.next
	if c.next++; index == len(c.saved.Runs) {
		c.saved.Runs = append(c.saved.Runs, savedRun{Settings: settings})
	}
	if c.saved.Runs[index].Settings != settings {
		return c.foreign("other settings")
	}
	p.Resume = c.saved.Runs[index].State
	p.Checkpoint = func(state encoding.BinaryMarshaler, last bool) error {
		due := time.Since(c.written) >= c.every
		if !due && !last {
			return nil
		}
		raw, err := state.MarshalBinary()
		if err != nil {
			return err
		}
		c.saved.Runs[index].State, c.unsaved = raw, true
		if due {
			c.write()
		}
		c.writeIfStopped()
		return nil
	}
	return nil
}

// writeIfStopped saves at once all that a stopped session has done, however recent the last write.
func (c *checkpoint) writeIfStopped() {
	if c != nil && c.unsaved && halt.Asked(c.stop) {
		c.write()
	}
}

// write only warns of a failure: the training is worth more than the means to resume it.
func (c *checkpoint) write() {
	var contents bytes.Buffer
	err := gob.NewEncoder(&contents).Encode(c.saved)
	if err == nil {
		err = output.Write(c.path, contents.Bytes())
	}
	if err != nil && !c.failing {
		c.warn("checkpoint", fmt.Sprintf("%s cannot be written (%v), so this run may not be resumable", c.path, err))
	}
	c.written, c.unsaved, c.failing = time.Now(), err != nil, err != nil
}
