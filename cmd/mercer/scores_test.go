package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestATableGetsTabularUnlessAFlagDescribesAnotherModel(t *testing.T) {
	args := []string{"train", ringsFile(t, 1), "--ignore", "id", "--label", "ring"}
	if r := jsonResults(t, args...); r.Stages[len(r.Stages)-1].Name != "blend" {
		t.Errorf("the stages are %+v", r.Stages)
	}
	if r := jsonResults(t, append(args, "--epochs", "7")...); len(r.Stages) != 2 || r.Stages[0].Epochs != 7 ||
		r.Stages[1].Epochs != 7 {
		t.Errorf("the stages are %+v", r.Stages)
	}
	_, err := command(t, append(args, "--model", "tabular", "--epochs", "7")...)
	testkit.Fails(t, err, "--epochs does not apply")
}

func TestEvalGivesEachScoreBesideItsBaseline(t *testing.T) {
	for keys, args := range map[string][]string{
		"error log_loss auc average_precision precision recall f1": {payments, laterPayments},
		"rmse mae r2 interval_coverage interval_width":             {ringsFile(t, 1), ringsFile(t, 2), "--ignore", "id,ring"},
	} {
		saved := filepath.Join(t.TempDir(), "model")
		trained, err := command(t, append([]string{"train", args[0], "--out", saved, "--json", "--test"}, args[1:]...)...)
		testkit.Must(t, err)
		evaluated, err := command(t, "eval", saved, args[1], "--json")
		testkit.Must(t, err)
		var fromTrain, fromEval map[string]json.RawMessage
		testkit.Must(t, cmp.Or(json.Unmarshal([]byte(trained), &fromTrain), json.Unmarshal([]byte(evaluated), &fromEval)))
		main, _, _ := strings.Cut(keys, " ")
		fields := []string{"test_" + main + "_low", "test_" + main + "_high"}
		for key := range strings.FieldsSeq(keys) {
			if fields = append(fields, "test_"+key, "baseline_"+key); fromTrain["validation_"+key] == nil && !strings.HasPrefix(key, "interval") {
				t.Errorf("validation_%s is missing", key)
			}
		}
		for _, field := range fields {
			if fromEval[field] == nil || !bytes.Equal(fromTrain[field], fromEval[field]) {
				t.Errorf("%s is %s after train, and %s after eval", field, fromTrain[field], fromEval[field])
			}
		}
	}
}

func TestAGroupIsOneGroupThroughoutALongFile(t *testing.T) {
	rng, text := rand.New(rand.NewPCG(1, 0)), "patient,x,y\n"
	for i := range 9000 { // each chunk begins with another patient
		text += fmt.Sprintf("p%d,%.4f,%.4f\n", i%31, rng.Float64(), float64(i%31)*rng.NormFloat64())
	}
	data, saved := tempFile(t, text), filepath.Join(t.TempDir(), "model")
	whole := jsonResults(t, "train", data, "--test", data, "--depth", "0", "--centers", "10", "--epochs", "1", "--out", saved).Test.Confidence["rmse"]
	chunked := jsonResults(t, "eval", saved, data).Test.Confidence["rmse"]
	testkit.Near(t, "the confidence interval", chunked[:], whole[:], 1e-6)
	testkit.AtMost(t, "its low end, over its high one", whole[0]/whole[1], 0.8)
}
