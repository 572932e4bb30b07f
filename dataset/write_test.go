package dataset

import (
	"strings"
	"testing"
)

func TestWriteCSVKeepsTextAsText(t *testing.T) {
	var out strings.Builder
	err := WriteCSV(&out, []string{"=1+1", "<script>"}, [][]string{{"-1", "+1"}, {"-1e-3", "-"}, {"-1+1", "@a"}, {"\t=b", "+c,d"}})
	equal(t, err, nil)
	equal(t, out.String(), "'=1+1,<script>\n-1,+1\n-1e-3,-\n'-1+1,'@a\n'\t=b,\"'+c,d\"\n")
}
