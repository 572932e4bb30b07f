// Serve answers predictions from a saved model over HTTP.
//
//	go run ./cmd/mercer demo --out digits.safetensors
//	go run ./examples/serve digits.safetensors
//	curl localhost:8080/predict -d '[[47,100,27,81,57,37,26,0,0,23,56,53,100,90,40,98]]'
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/mercer/mercer/model"
	"gorgonia.org/tensor"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: serve MODEL")
	}
	m, err := model.Load(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	server := http.Server{Addr: "localhost:8080", Handler: routes(m), ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// routes shares one model between all requests, since Predict is safe for concurrent use.
func routes(m *model.Model) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /predict", func(w http.ResponseWriter, r *http.Request) {
		var rows [][]float32
		err := json.NewDecoder(r.Body).Decode(&rows)
		if err != nil || len(rows) == 0 || slices.ContainsFunc(rows, func(row []float32) bool { return len(row) == 0 || len(row) != len(rows[0]) }) {
			http.Error(w, "send a JSON array of equally long rows of numbers", http.StatusBadRequest)
			return
		}
		predictions, err := m.Predict(r.Context(), tensor.New(tensor.WithShape(len(rows), len(rows[0])), tensor.WithBacking(slices.Concat(rows...))))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(predictions); err != nil {
			log.Print(err)
		}
	})
	return http.MaxBytesHandler(mux, 8<<20)
}
