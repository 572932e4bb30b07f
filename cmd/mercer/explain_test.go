package main

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/model"
)

const fruitData, kernelModel = testdata + "fruit.csv", testdata + "v1/table.safetensors"

func explained(t *testing.T, args ...string) (e explanation) {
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
	var out strings.Builder
	testkit.Must(t, explanation{Importances: []model.Importance{{Column: "a\x1b[2J\tb"}}}.print(&out, nil))
	if !strings.Contains(out.String(), `"a\x1b[2J\tb"`) {
		t.Errorf("printed %q", out.String())
	}
}
