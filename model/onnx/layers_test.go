package onnx

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/nodes"
)

// Package nodes does not list its layers, so this finds their names in its source.
func TestEveryBuiltInLayerHasAnExporter(t *testing.T) {
	paths, err := filepath.Glob("../../nodes/*.go")
	testkit.Must(t, err)
	found := 0
	for _, path := range paths {
		source, err := os.ReadFile(path)
		testkit.Must(t, err)
		for _, match := range regexp.MustCompile(`\.Type\("(\w+)"\)`).FindAllStringSubmatch(string(source), -1) {
			if nodes.Blank(match[1]) == nil || match[1] == "step" { // which its graph exports
				continue
			}
			if found++; exporterOf(match[1]) == nil {
				t.Errorf("add %q to exporterOf, and a layer of it to TestRuntimeAgreesOnEveryLayer", match[1])
			}
		}
	}
	if found == 0 {
		t.Error("found no layers")
	}
}
