package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestTheTutorialsCommandsRun(t *testing.T) {
	page, folder := readText(t, "../../docs/tutorial-table.md"), t.TempDir()
	testkit.Must(t, os.CopyFS(folder+"/testdata/payments", os.DirFS(testdata+"payments")))
	t.Chdir(folder)
	for _, line := range regexp.MustCompile(`(?m)^mercer (.*)$`).FindAllStringSubmatch(page, -1) {
		if _, err := command(t, strings.Fields(line[1])...); err != nil {
			t.Errorf("%s: %v", line[0], err)
		}
	}
	for _, name := range []string{"payments.model", "payments.html", "payments.onnx"} {
		_, err := os.Stat(name)
		testkit.Must(t, err)
	}
}
