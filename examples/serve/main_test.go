package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/testkit"
	"github.com/mercer/mercer/internal/testkit/toy"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/model"
)

func TestServe(t *testing.T) {
	data, path := toy.Rings(60, 2, 1), filepath.Join(t.TempDir(), "model")
	data.Classes = []string{"inner", "outer"}
	m, err := kmlp.Fit(t.Context(), data, kmlp.Config{Depth: kmlp.NoHidden})
	testkit.Must(t, err)
	testkit.Must(t, m.Save(path))
	m, err = model.Load(path)
	testkit.Must(t, err)
	for body, want := range map[string]string{
		"[[0, 0.5]]": `"Class":"inner"`, "[[1.5, 0]]": `"Class":"outer"`, "[[1, 2, 3]]": "takes rows of shape", "[[1, 2], [3]]": "equally long", "{": "JSON array",
	} {
		response := httptest.NewRecorder()
		routes(m).ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/predict", strings.NewReader(body)))
		if !strings.Contains(response.Body.String(), want) || (response.Code == http.StatusOK) != strings.Contains(want, "Class") {
			t.Errorf("%s: got %d %s", body, response.Code, response.Body)
		}
	}
}
