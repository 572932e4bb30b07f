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

	"github.com/google/renameio/v2/maybe"
	"github.com/pkg/errors"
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
	hash := sha256.New()
	for _, block := range data {
		hash.Write(block)
	}
	hash.Write(fmt.Append(nil, s.Seed, s.labels, s.targets, s.validation, s.ClassWeights))
	c := &checkpoint{path: s.Checkpoint, every: cmp.Or(s.CheckpointEvery, 30*time.Second), written: time.Now()}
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
	p.Checkpoint = func(state encoding.BinaryMarshaler, last bool) (err error) {
		due := time.Since(c.written) >= c.every
		if due || last {
			c.saved.Runs[index].State, err = state.MarshalBinary()
		}
		if err != nil || !due {
			return err
		}
		return c.write()
	}
	return nil
}

func (c *checkpoint) write() error {
	var contents bytes.Buffer
	err := gob.NewEncoder(&contents).Encode(c.saved)
	if err == nil {
		err = maybe.WriteFile(c.path, contents.Bytes(), 0o666)
	}
	c.written = time.Now()
	return errors.Wrap(err, "writing the checkpoint")
}
