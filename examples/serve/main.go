// Serve answers predictions over HTTP, from a model that is built into the program.
//
//	go run ./examples/serve
//	curl localhost:8080/predict -d '[{"weight": 110, "colour": "yellow", "sugar": 2.5}]'
package main

import (
	_ "embed"
	"encoding/json"
	"log"
	"net/http"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/model"
)

//go:generate go run ../../cmd/mercer train ../../testdata/fruit.csv --out testdata/fruit.safetensors
//go:embed testdata/fruit.safetensors
var modelFile []byte

// row is a JSON object. A struct with a field for each column would do as well.
type row = map[string]any

type answer struct {
	Predictions []model.Prediction `json:"predictions"`
	Classes     []string           `json:"classes,omitempty"` // in the order of each prediction's values
	Warnings    []string           `json:"warnings,omitempty"`
}

// A service shares its model and encoder between all requests, since both are safe for concurrent use.
type service struct {
	model   *model.Model
	encoder *dataset.Encoder[row]
}

func main() {
	handler, err := routes()
	if err != nil {
		log.Fatal(err)
	}
	server := http.Server{Addr: "localhost:8080", Handler: handler, ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func routes() (http.Handler, error) {
	m, err := model.Parse(modelFile)
	if err != nil {
		return nil, err
	}
	encoder, err := dataset.NewEncoder[row](m.Schema())
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /predict", service{m, encoder}.predict)
	return http.MaxBytesHandler(mux, 1<<20), nil
}

func (s service) predict(w http.ResponseWriter, r *http.Request) {
	var rows []row
	if err := json.NewDecoder(r.Body).Decode(&rows); err != nil {
		http.Error(w, "send a JSON array of objects, one for each row: "+err.Error(), http.StatusBadRequest)
		return
	}
	data, summary, err := s.encoder.Encode(rows...)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest) // it names the row and the field
		return
	}
	predictions, err := s.model.Predict(r.Context(), data.X)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(answer{predictions, s.model.Classes(), summary.Warnings}); err != nil {
		log.Print(err)
	}
}
