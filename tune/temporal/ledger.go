package temporal

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/checkpoint"
	"github.com/mercer/mercer/tune"
)

// maxTrials keeps a ledger within Temporal's limit of 2 MB for a payload.
const maxTrials = 50000

// A ledger is a search in the form that passes through Temporal. Results determine trials, so it holds only a digest of those.
type ledger struct {
	Problem tune.Problem `json:"problem"`
	Config  tune.Config  `json:"config"`
	// Results has one for each trial proposed so far. Some of the last round's may be Unfinished.
	Results packedResults `json:"results"`
	// Digest reveals a program that would propose other trials, and so credit the results to the wrong ones.
	Digest string `json:"digest"`
}

// A position is a search, the round that it awaits, and the ledger that leads there.
type position struct {
	ledger
	search *tune.Search
	round  []tune.Trial
}

func newPosition(problem tune.Problem, c tune.Config) (*position, error) {
	search, err := tune.NewSearch(problem, c)
	if err != nil {
		return nil, err
	}
	p := &position{ledger: ledger{Problem: problem, Config: c}, search: search}
	return p, p.openRound()
}

func (p *position) openRound() (err error) {
	p.round = p.search.Next()
	p.Results = append(p.Results, slices.Repeat([]tune.Result{{Unfinished: true}}, len(p.round))...)
	p.Digest, err = digest(struct {
		Before string
		Round  []tune.Trial
	}{p.Digest, p.round})
	return err
}

// awaited returns the part of Results that belongs to the round.
func (p *position) awaited() []tune.Result { return p.Results[len(p.Results)-len(p.round):] }

func (p *position) over() bool { return len(p.round) == 0 }

// advance goes on to the next round. If some of this one is unfinished, it ends the search.
func (p *position) advance() error {
	if err := p.search.Record(p.awaited()); err != nil {
		return err
	}
	return p.openRound()
}

func (l ledger) finished() (trials int) {
	for _, r := range l.Results {
		if !r.Unfinished {
			trials++
		}
	}
	return trials
}

// A tally answers the workflow's query.
type tally struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

func (l ledger) tally() tally { return tally{l.finished(), max(l.Config.Trials, len(l.Results))} }

// restore replays the search.
func (l ledger) restore() (*position, error) {
	p, err := newPosition(l.Problem, l.Config)
	for err == nil && len(p.Results) <= len(l.Results) {
		copy(p.awaited(), l.Results[len(p.Results)-len(p.round):])
		if p.Digest == l.Digest {
			return p, nil
		}
		if p.over() {
			break
		}
		err = p.advance()
	}
	return nil, cmp.Or(err, errors.New("the search was begun or continued by a version of mercer that proposes other trials: run the same version everywhere"))
}

func digest[Value any](value Value) (string, error) {
	text, err := json.Marshal(value)
	return checkpoint.Digest(text)[:24], errors.WithStack(err)
}

// packedResults are gzipped, which above all shrinks the repeated messages of failed trials.
type packedResults []tune.Result

func (r packedResults) MarshalJSON() ([]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := cmp.Or(json.NewEncoder(zip).Encode([]tune.Result(r)), zip.Close()); err != nil {
		return nil, errors.WithStack(err)
	}
	return json.Marshal(packed.Bytes())
}

func (r *packedResults) UnmarshalJSON(text []byte) error {
	var packed []byte
	if err := json.Unmarshal(text, &packed); err != nil {
		return errors.WithStack(err)
	}
	unzip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(json.NewDecoder(unzip).Decode((*[]tune.Result)(r)))
}
