package temporal

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/checkpoint"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/tune"
)

func roundTrip(t *testing.T, l ledger) (back ledger, size int) {
	t.Helper()
	text, err := json.Marshal(l)
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(text, &back))
	return back, len(text)
}

func TestLedgerRestoresEveryRound(t *testing.T) {
	p, err := newPosition(tune.Problem{Rows: 100, Features: 3, Classes: 2}, tune.Config{Trials: 40})
	testkit.Must(t, err)
	for {
		results, err := madeUp(t.Context(), nil, p.round, tune.Options{})
		testkit.Must(t, err)
		copy(p.awaited(), results[:len(results)/2])
		stored, _ := roundTrip(t, p.ledger)
		restored, err := stored.restore()
		testkit.Must(t, err)
		if !reflect.DeepEqual(restored.round, p.round) || !reflect.DeepEqual(restored.ledger, p.ledger) {
			t.Fatalf("after %d trials, the restored search differs", p.finished())
		}
		if p.over() {
			break
		}
		copy(p.awaited(), results)
		testkit.Must(t, p.advance())
	}
	p.Config.Seed++ // as good as another version's proposals
	_, err = p.restore()
	testkit.Fails(t, err, "version of mercer")
}

func TestLargestLedgerFitsAPayload(t *testing.T) {
	rng, l := rand.New(rand.NewPCG(1, 1)), ledger{}
	for range maxTrials {
		l.Results = append(l.Results, tune.Result{Error: rng.Float64(), Score: rng.Float64()})
	}
	if back, size := roundTrip(t, l); size > 1_800_000 || !reflect.DeepEqual(back, l) {
		t.Errorf("the ledger takes %d bytes, or changes on the way", size)
	}
}

func TestShelfLoadsOnce(t *testing.T) {
	source, data := writeTable(t, filepath.Join(t.TempDir(), "table.csv"), 1)
	hash, err := checkpoint.Hash(data)
	testkit.Must(t, err)
	var s shelf
	first, err := s.load(reference{source, hash})
	testkit.Must(t, err)
	testkit.Must(t, os.Remove(source.Path))
	if second, err := s.load(reference{source, hash}); second != first {
		t.Errorf("the data was read again: %v", err)
	}
	data.Labels[0] = 1 - data.Labels[0]
	if other, _ := checkpoint.Hash(data); other == hash {
		t.Error("the hash ignores the labels")
	}
}

func TestOnlyThisPackageLinksTemporal(t *testing.T) {
	linked, err := exec.Command("go", "list", "-deps", "../../kmlp", "..").Output()
	testkit.Must(t, err)
	if list := string(linked); !strings.Contains(list, "mercer/tune\n") || strings.Contains(list, "temporal") || strings.Contains(list, "grpc") {
		t.Errorf("kmlp and tune link:\n%s", list)
	}
}
