package main

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/host"
)

func TestARunThatCannotFitIsRefusedBeforeItAllocates(t *testing.T) {
	table, images := ringsFile(t, 1), strokesFolder(t)
	for _, line := range []string{
		"train " + table + " --model kmlp --label ring --width 100000000",
		"train " + table + " --model kmlp --form rff --centers 2000000000",
		"train " + table + " --model mlp --width 100000000",
		"train " + table + " --model skn --form param --width 100000000",
		"train " + images + " --model cnn --channels 100000000",
		"tune " + table + " --model kmlp --label ring --width 100000000",
	} {
		var err error
		allocated := testkit.Allocated(func() { _, err = command(t, strings.Fields(line)...) })
		testkit.Fails(t, err, "training needs --memory", fmt.Sprintf("not %.3g GiB", float64(host.Budget())/(1<<30)))
		testkit.AtMost(t, "the MiB allocated", float64(allocated>>20), 64)
	}
}

// townsFile has three rows for each of its categories.
func townsFile(t *testing.T, towns int) string {
	var text strings.Builder
	text.WriteString("town,y\n")
	for i := range 3 * towns {
		fmt.Fprintf(&text, "t%d,%d\n", i%towns, i%2)
	}
	return tempFile(t, text.String())
}

func TestTheSizeThatARefusalNamesIsEnough(t *testing.T) {
	if testing.Short() {
		t.Skip("takes minutes without assembly")
	}
	data := townsFile(t, 1400)
	args := []string{"train", data, "--test", data, "--model", "kmlp", "--depth", "0", "--epochs", "1", "--exact", "--memory"}
	_, err := command(t, slices.Concat(args, []string{"0.2"})...)
	testkit.Fails(t, err, "not 0.2 GiB", "lower --centers")
	needed := regexp.MustCompile(`needs --memory (\S+)`).FindStringSubmatch(err.Error())[1]

	var stdout, stderr bytes.Buffer
	status := run(t.Context(), append(args, needed), &stdout, &stderr)
	if status != 0 || !strings.Contains(stderr.String(), "much slower: raise --memory by") {
		t.Errorf("with --memory %s the status is %d, and it said %s", needed, status, &stderr)
	}
}
