package main

import (
	"encoding/json"
	"fmt"
	"image/png"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/model"
)

const fruitData, kernelModel = testdata + "fruit.csv", testdata + "v1/table.safetensors"

func explained(t *testing.T, args ...string) (e rowExplanation) {
	t.Helper()
	out, err := command(t, append([]string{"explain", "--json"}, args...)...)
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal([]byte(out), &e))
	return e
}

func TestExplainRanksTheColumns(t *testing.T) {
	out, err := command(t, "explain", kernelModel, fruitData, "--json")
	if err != nil || !strings.HasPrefix(out, `{"importances":[{"column":"colour","importance":`) {
		t.Errorf("printed %q (%v)", out, err)
	}
	out, err = command(t, "explain", kernelModel, fruitData)
	if lines := strings.Split(out, "\n"); err != nil || len(lines) != 5 || !strings.HasPrefix(lines[1], "colour ") {
		t.Errorf("printed %q (%v)", out, err)
	}
}

func TestExplainListsTheRowsLikeOne(t *testing.T) {
	others := explained(t, kernelModel, fruitData, "--row", "1").Similar
	if len(others) != 10 || others[0].Row == 1 || others[0].Class != "cherry" || others[9].Class == "cherry" {
		t.Errorf("found %+v", others)
	}
	rings := ringsFile(t, 1)
	best := explained(t, radiusModel(t), rings, "--row", "3", "--among", rings).Similar[0]
	if best.Row != 3 || math.Abs(best.Similarity-1) > 1e-3 || math.Abs(best.Targets[0]-2.5) > 0.4 {
		t.Errorf("found %+v", best)
	}
	for want, flags := range map[string][]string{"has rows 1 to": {"--row", "0"}, "without --row": {"--among", rings}} {
		_, err := command(t, append([]string{"explain", kernelModel, fruitData}, flags...)...)
		testkit.Fails(t, err, want)
	}
}

func TestExplainPrintsControlCharactersAsText(t *testing.T) {
	if out := (ranked{Importances: []model.Importance{{Column: "a\x1b[2J\tb"}}}).text(); !strings.Contains(out, `"a\x1b[2J\tb"`) {
		t.Errorf("printed %q", out)
	}
}

func TestExplainAndPredictGiveTheSameReasons(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "model")
	jsonResults(t, "train", payments, "--cost", "fraud=20", "--out", saved)
	one := tempFile(t, "amount,hour,channel,goods,card_months,km_from_home\n90,3,online,clothes,2,5\n")
	e, rows := explained(t, saved, one, "--row", "1"), predictedRows(t, saved, one, "--reasons", "9")
	sum := e.Base
	for _, r := range e.Reasons {
		sum += r.Contribution
	}
	testkit.Equal(t, rows[0][3:6], []string{"reason 1", "contribution 1", "reason 2"})
	testkit.Equal(t, rows[1][:2], []string{e.Output, fmt.Sprintf("%.6g", sum)})
	testkit.Equal(t, rows[1][3:5], []string{e.Reasons[0].Column, fmt.Sprintf("%.6g", e.Reasons[0].Contribution)})
	testkit.Equal(t, slices.Sorted(slices.Values([]string{rows[1][3], rows[1][5]})), []string{"card_months", "hour"})
	testkit.Equal(t, e.Reasons[6], model.Reason{Column: "payment_id"})
	testkit.Equal(t, e.Similar, []similarRow{})
	testkit.Near(t, "the other class's reason", []float64{explained(t, saved, one, "--row", "1", "--for", "ok").Reasons[0].Contribution}, []float64{-e.Reasons[0].Contribution}, 1e-9)
}

func TestExplainDrawsWhatMatteredInAPicture(t *testing.T) {
	folder, saved := strokesFolder(t), filepath.Join(t.TempDir(), "model")
	jsonResults(t, "train", folder, "--epochs", "1", "--out", saved)
	e := explained(t, saved, folder, "--row", "2", "--out", saved+".png")
	picture, err := png.Decode(strings.NewReader(readText(t, saved+".png")))
	testkit.Must(t, err)
	zoom := picture.Bounds().Dx() / 12
	red, _, blue, _ := picture.At(e.Reasons[0].Patch.Min.X*zoom, e.Reasons[0].Patch.Min.Y*zoom).RGBA()
	if len(e.Reasons) != 64 || red == blue || (red > blue) != (e.Reasons[0].Contribution > 0) {
		t.Errorf("the first of %d reasons is %+v, in red %d and blue %d", len(e.Reasons), e.Reasons[0], red, blue)
	}
}
