package tune

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/output"
)

const journalHeading = "mercer tune results 1\n"

// A journal is a checkpoint: a line for each finished trial. A result depends on the trial and the data alone,
// so it is filed under a hash of both, and no other search can be misled by it. A nil journal keeps nothing.
type journal struct {
	file    *os.File
	data    []byte // its hash
	results map[string]Result
	warn    func(message string) // may be nil
	failing bool                 // the last write failed, and the user has been told
}

type journalLine struct {
	Key    string `json:"key"`
	Result Result `json:"result"`
}

func openJournal(path string, data *dataset.Set, warn func(string)) (_ *journal, err error) {
	if path == "" {
		return nil, nil
	}
	if err := output.CheckPlain(path); err != nil {
		return nil, errors.Wrapf(err, "the checkpoint %s cannot be written", path)
	}
	j := &journal{results: map[string]Result{}, warn: warn}
	if j.data, err = hashOf(data); err != nil {
		return nil, err
	}
	if j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return nil, errors.Wrap(err, "the checkpoint")
	}
	if err := j.read(); err != nil {
		return nil, errors.Wrap(cmp.Or(err, j.file.Close()), "the checkpoint "+path)
	}
	return j, nil
}

func hashOf(data *dataset.Set) ([]byte, error) {
	x, err := dense.Stored(data.X)
	if err != nil {
		return nil, err
	}
	answers := fmt.Append(nil, x.Shape(), len(data.ClassNames()), data.Labels)
	if data.Weights != nil {
		answers = fmt.Append(answers, data.Weights)
	}
	if data.Targets != nil {
		targets, err := dense.Contiguous(data.Targets)
		if err != nil {
			return nil, err
		}
		answers = append(answers, targets.Raw...)
	}
	return fmt.Append(nil, sha256.Sum256(x.Raw), sha256.Sum256(answers)), nil
}

func (j *journal) read() error {
	text, err := io.ReadAll(j.file)
	if err != nil {
		return errors.WithStack(err)
	}
	lines, ours := bytes.CutPrefix(text, []byte(journalHeading))
	switch {
	case len(text) == 0:
		_, err = j.file.WriteString(journalHeading)
	case !ours:
		return errors.New("it is some other file: remove it, or name another")
	case !bytes.HasSuffix(text, []byte("\n")):
		_, err = j.file.WriteString("\n")
	}
	for text := range bytes.Lines(lines) {
		// A line that a kill cut short only means that its trial runs again.
		if line := (journalLine{}); json.Unmarshal(text, &line) == nil {
			j.results[line.Key] = line.Result
		}
	}
	return errors.WithStack(err)
}

func (j *journal) key(t Trial) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(append([]byte(t.key()), j.data...)))
}

func (j *journal) find(t Trial) (r Result, found bool) {
	if j != nil {
		r, found = j.results[j.key(t)]
	}
	return r, found
}

func (j *journal) add(t Trial, r Result) error {
	if j == nil {
		return nil
	}
	line, err := json.Marshal(journalLine{j.key(t), r})
	if err != nil {
		return errors.Wrap(err, "the checkpoint")
	}
	if j.failing {
		line = append([]byte("\n"), line...) // the last line may have been cut short
	}
	_, err = j.file.Write(append(line, '\n'))
	j.note(err)
	return nil
}

// note only warns of a failure: the search is worth more than the means to resume it.
func (j *journal) note(err error) {
	if err != nil && !j.failing && j.warn != nil {
		j.warn(fmt.Sprintf("%v, so a resumed search may repeat some trials", err))
	}
	j.failing = err != nil
}

func (j *journal) close() {
	if j != nil {
		j.note(j.file.Close())
	}
}
