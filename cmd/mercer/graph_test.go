package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
)

func TestTheCommandsTakeAModelOfAUsersGraph(t *testing.T) {
	file, path := ringsFile(t, 1), filepath.Join(t.TempDir(), "graph.model")
	data, _, err := dataset.Read(file, dataset.Options{Label: []string{"ring"}})
	testkit.Must(t, err)
	n := stock.New(data, 30, 1).Dense(16).Norm()
	skip := n.Top
	n.Top = gorgonia.Must(gorgonia.Add(n.ReLU().Dense(16).Bias().Top, skip))
	testkit.Must(t, n.ReLU().DenseHead().Train(&train.Adam{Rate: 0.02}, 200))
	m, err := model.FromGraph(t.Context(), n.Top, n.Input, data)
	testkit.Must(t, err)
	testkit.Must(t, m.Save(path))

	test, page := ringsFile(t, 2), filepath.Join(t.TempDir(), "report.html")
	testkit.AtMost(t, "the test error", *jsonResults(t, "eval", path, test).TestError, 0.05)
	for want, args := range map[string][]string{
		"p(outer)": {"predict", path, test}, "radius": {"explain", path, test},
		"": {"report", path, test, "--out", page},
	} {
		if out, err := command(t, args...); err != nil || !strings.Contains(out, want) {
			t.Errorf("%s printed %q and ended with %v", args[0], out, err)
		}
	}
	if html, _ := os.ReadFile(page); !strings.Contains(string(html), "graph (ReLU; Dense; add)") {
		t.Error("the report does not show the residual block")
	}
	_, err = command(t, "export", path, "--out", path+".onnx")
	testkit.Must(t, err)
}
