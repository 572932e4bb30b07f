package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/testkit"
)

func TestASeparableTableHasNoErrors(t *testing.T) {
	e, rows := experiment{folder: t.TempDir(), only: "thyroid", splits: 2, trials: 1}, "x,label\n"
	for i := range 150 {
		rows += fmt.Sprintf("%d,%d\n", i%2*100+i%7, i%2)
	}
	testkit.Must(t, os.WriteFile(filepath.Join(e.folder, "thyroid.csv"), []byte(rows), 0o600))
	var out strings.Builder
	if testkit.Must(t, e.run(t.Context(), &out)); !strings.HasPrefix(out.String(), "thyroid     0.000% ± 0.0   paper  3.8%\nmean        0.000%") {
		t.Errorf("it printed\n%s", &out)
	}
}
