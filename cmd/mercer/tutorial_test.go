package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestTheTutorialsCommandsRun(t *testing.T) {
	page, table := readText(t, "../../docs/tutorial-table.md"), readText(t, testdata+"fruit.csv")
	t.Chdir(t.TempDir())
	testkit.Must(t, os.Mkdir("testdata", 0o700))
	testkit.Must(t, os.WriteFile("testdata/fruit.csv", []byte(table), 0o600))
	for _, line := range regexp.MustCompile(`(?m)^mercer (.*)$`).FindAllStringSubmatch(page, -1) {
		if _, err := command(t, strings.Fields(line[1])...); err != nil {
			t.Errorf("%s: %v", line[0], err)
		}
	}
	for _, name := range []string{"fruit.model", "fruit.html", "fruit.onnx"} {
		_, err := os.Stat(name)
		testkit.Must(t, err)
	}
}
