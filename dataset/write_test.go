package dataset_test

import (
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestWriteCSVKeepsTextAsText(t *testing.T) {
	var out strings.Builder
	err := dataset.WriteCSV(&out, []string{"=1+1", "<script>"}, [][]string{{"-1", "+1"}, {"-1e-3", "-"}, {"-1+1", "@a"}, {"\t=b", "+c,d"}})
	testkit.Equal(t, err, nil)
	testkit.Equal(t, out.String(), "'=1+1,<script>\n-1,+1\n-1e-3,-\n'-1+1,'@a\n'\t=b,\"'+c,d\"\n")
}
