package testkit

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
)

// PrintsPercentages runs an example's main, and checks that it prints this many percentages, none above the limit.
func PrintsPercentages(t *testing.T, main func(), count int, limit float64) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	Must(t, err)
	stdout := os.Stdout
	os.Stdout = file
	main()
	os.Stdout = stdout
	Must(t, file.Close())
	text, err := os.ReadFile(file.Name())
	Must(t, err)
	found := regexp.MustCompile(`([0-9.]+)%`).FindAllSubmatch(text, -1)
	if len(found) != count {
		t.Fatalf("printed %q", text)
	}
	for _, match := range found {
		value, err := strconv.ParseFloat(string(match[1]), 64)
		Must(t, err)
		AtMost(t, "a percentage in "+string(text), value, limit)
	}
}
