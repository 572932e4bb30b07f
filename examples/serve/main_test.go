package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestServe(t *testing.T) {
	handler, err := routes()
	testkit.Must(t, err)
	for _, test := range []struct {
		body   string
		status int
		want   string
	}{
		{`[{"weight": 110, "colour": "yellow", "sugar": 2.5}]`, http.StatusOK, `"Class":"lemon"`},
		{`[{"sugar": 8, "colour": "green", "weight": "1,400"}]`, http.StatusOK, `"Class":"melon"`},
		{`[{"weight": 7, "colour": "red", "sugar": null}]`, http.StatusOK, "filled in 1 missing value"},
		{`[{"weight": 90000, "colour": "green", "sugar": 8}]`, http.StatusOK, "far outside"},
		{`[{"weight": "heavy", "colour": "red", "sugar": 8}]`, http.StatusBadRequest, `column "weight" holds "heavy"`},
		{`[{"weight": 7, "color": "red", "sugar": 8}]`, http.StatusBadRequest, `needs: "colour"`},
		{`[]`, http.StatusBadRequest, "no rows"},
		{`[[1, 2, 3]]`, http.StatusBadRequest, "JSON array of objects"},
	} {
		response := httptest.NewRecorder()
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/predict",
			strings.NewReader(test.body))
		handler.ServeHTTP(response, request)
		if response.Code != test.status || !strings.Contains(response.Body.String(), test.want) {
			t.Errorf("%s: got %d %s", test.body, response.Code, response.Body)
		}
	}
}
