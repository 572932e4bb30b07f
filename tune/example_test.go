package tune_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/tune"
)

func ExampleFit() {
	ctx := context.Background()
	data, test, err := pendigits.Load()
	if err != nil {
		log.Fatal(err)
	}
	// A quick search: three trials on 150 of the rows. The zero Config does better, and takes longer.
	quick := tune.Config{Trials: 3, Rows: 150, Folds: 2, Pins: tune.Pins{Centers: 60, Epochs: 3}}
	m, ranking, err := tune.Fit(ctx, data, quick, tune.Options{})
	if err != nil {
		log.Fatal(err)
	}
	wrong, err := m.Evaluate(ctx, test)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(ranking), "trials; test error under 10%:", wrong < 0.1)
	// Output: 3 trials; test error under 10%: true
}

// A search needs only the size of its data, and results from anywhere.
func ExampleSearch() {
	search, err := tune.NewSearch(tune.Problem{Rows: 125, Features: 4, Classes: 3}, tune.Config{Trials: 9})
	if err != nil {
		log.Fatal(err)
	}
	for _, trial := range search.Next() {
		fmt.Println(trial)
	}
	// Output:
	// tabular
	// unskew → gaussian 1, cross-entropy, penalty 0.001
	// unskew → gaussian 1, cross-entropy, penalty 3.16e-05
	// unskew → gaussian 0.5, cross-entropy, penalty 3.16e-05
}
