// Package checkpoint keeps the state of a long run in a file, so that the same run, begun again, goes on from there.
//
// The file is a heading, the SHA-256 of the rest, and then the run's fingerprint and its state as a gob.
package checkpoint

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"io/fs"
	"os"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/output"
	"github.com/mercer/mercer/setting"
)

const heading = "mercer checkpoint 1\n"

// Options say where a checkpoint is kept, and how often it is written.
type Options struct {
	Path  string        // "" keeps none
	Every time.Duration // 0 is 30 s
	// Once the monitor is stopped, every change is written at once. It is warned of a write that fails.
	monitor.Monitor
}

// A File is a checkpoint whose state is an S.
type File[S any] struct {
	State S

	options     Options
	fingerprint string
	written     time.Time
	unsaved     bool // State holds more than the file does
	failing     bool // the last write failed, and the user has been told
}

type contents[S any] struct {
	Fingerprint string
	State       S
}

// Open reads the checkpoint, if there is one yet. It must be that of a run on the same sets with the same settings.
func Open[S any](o Options, settings string, sets ...*dataset.Set) (*File[S], error) {
	f := &File[S]{options: o, written: time.Now()}
	if o.Path == "" {
		return f, setting.Inapplicable("without a Checkpoint", map[setting.Name]bool{"CheckpointEvery": o.Every != 0})
	}
	if err := output.CheckPlain(o.Path); err != nil {
		return nil, errors.Wrapf(err, "the checkpoint %s cannot be written", o.Path)
	}
	data, err := Hash(sets...)
	if err != nil {
		return nil, err
	}
	f.fingerprint = Digest(data, settings)
	raw, err := os.ReadFile(o.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(raw) == 0 {
		return f, nil
	}
	if err != nil {
		return nil, errors.Wrap(err, "reading the checkpoint")
	}
	return f, f.decode(raw)
}

func (f *File[S]) decode(raw []byte) error {
	raw, ours := bytes.CutPrefix(raw, []byte(heading))
	if !ours {
		return errors.Errorf("%s cannot be read as a checkpoint: remove it, or name another file", f.options.Path)
	}
	stated, body := raw[:min(len(raw), sha256.Size)], raw[min(len(raw), sha256.Size):]
	if sum := sha256.Sum256(body); !bytes.Equal(sum[:], stated) {
		return errors.Errorf("the checkpoint %s is damaged, since its checksum is wrong: delete it to start afresh", f.options.Path)
	}
	var saved contents[S]
	if gob.NewDecoder(bytes.NewReader(body)).Decode(&saved) != nil || saved.Fingerprint != f.fingerprint {
		return f.Foreign("other data or settings")
	}
	f.State = saved.State
	return nil
}

// Foreign returns the error for a checkpoint of a run that differs from this one in some way.
func (f *File[S]) Foreign(difference string) error {
	return errors.Errorf("the checkpoint %s is of a run with %s: delete it to start afresh", f.options.Path, difference)
}

// Kept reports whether there is a file at all.
func (f *File[S]) Kept() bool { return f.options.Path != "" }

// Due reports whether a change would now be written, for a state that is costly to bring up to date.
func (f *File[S]) Due() bool {
	return f.Kept() && (f.options.Stopped() || time.Since(f.written) >= cmp.Or(f.options.Every, 30*time.Second))
}

// Changed notes a change to State, and writes the file if that is due.
func (f *File[S]) Changed() {
	if f.unsaved = true; f.Due() {
		f.Flush()
	}
}

// Close saves all that a stopped run has done, however recent the last write.
func (f *File[S]) Close() {
	if f.options.Stopped() {
		f.Flush()
	}
}

// Flush writes any change. It only warns of a failure: the run is worth more than the means to resume it.
func (f *File[S]) Flush() {
	if !f.unsaved || !f.Kept() {
		return
	}
	const start = len(heading) + sha256.Size
	file := bytes.NewBuffer(append([]byte(heading), make([]byte, sha256.Size)...))
	err := gob.NewEncoder(file).Encode(contents[S]{f.fingerprint, f.State})
	if err == nil {
		sum := sha256.Sum256(file.Bytes()[start:])
		copy(file.Bytes()[len(heading):], sum[:])
		err = output.Write(f.options.Path, file.Bytes())
	}
	if err != nil && !f.failing {
		f.options.Warn("checkpoint", errors.Errorf("%s cannot be written (%v), so this run may not be resumable", f.options.Path, err))
	}
	f.written, f.unsaved, f.failing = time.Now(), err != nil, err != nil
}
