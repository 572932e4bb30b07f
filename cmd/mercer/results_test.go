package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

// visitsFile has five rows of each patient. Nothing but the patient explains the targets, whose deviations are 1 and 100.
func visitsFile(t *testing.T) string {
	rng, text := rand.New(rand.NewPCG(1, 0)), "patient,x,small,large\n"
	for patient := range 60 {
		small, large := rng.NormFloat64(), 100*rng.NormFloat64()
		for range 5 {
			text += fmt.Sprintf("p%d,%.3f,%.3f,%.1f\n", patient, rng.Float64(), small+rng.NormFloat64()/10, large+10*rng.NormFloat64())
		}
	}
	return tempFile(t, text)
}

func TestTrainSaysWhatItFoundAndWhatToExpect(t *testing.T) {
	var out bytes.Buffer
	run(t.Context(), []string{"train", visitsFile(t), "--label", "small,large"}, &out, &out)
	if strings.Contains(out.String(), "1 epochs") {
		t.Errorf("it counts epochs in:\n%s", &out)
	}
	for _, phrase := range []string{`found 60 groups of related rows in "patient"`, "on new groups, found by cross-validation by patient", "\nlarge ", "no better than guessing"} {
		if !strings.Contains(out.String(), phrase) {
			t.Errorf("%q is not in:\n%s", phrase, &out)
		}
	}
}

func TestEachTargetHasItsScoresInItsOwnUnits(t *testing.T) {
	path := visitsFile(t)
	r := jsonResults(t, "train", path, "--label", "small,large", "--test", path)
	small, large := r.Targets[0], r.Targets[1]
	testkit.Near(t, "the RMSEs on new patients, over the deviations", []float64{*small.Validation, *large.Validation / 100}, []float64{1, 1}, 0.25)
	testkit.AtMost(t, "the RMSE on known patients", max(*small.Test, *large.Test/100), 0.15)
}

func TestTheUserCanOverruleTheGroupForEveryModel(t *testing.T) {
	for _, args := range [][]string{{"train"}, {"train", "--model", "kmlp"}, {"train", "--model", "skn"}, {"tune", "--trials", "2"}, {"tune", "--trials", "2", "--model", "kmlp"}} {
		args = append(args, visitsFile(t), "--label", "small", "--ignore", "large")
		found, none := jsonResults(t, args...), jsonResults(t, append(args, "--group", "none")...)
		if found.Group != "patient" || none.Group != "" || found.ValidationRMSE < 0.9 || none.ValidationRMSE == 0 || none.ValidationRMSE > 0.85 {
			t.Errorf("%v expects %v by %q, and %v by %q", args, found.ValidationRMSE, found.Group, none.ValidationRMSE, none.Group)
		}
	}
}
