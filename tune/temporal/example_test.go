package temporal_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/tune"
	"github.com/mercer/mercer/tune/temporal"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
)

// The trials run on the workers, and the winner is trained here.
func ExampleRun() {
	ctx := context.Background()
	c, err := client.Dial(envconfig.MustLoadDefaultClientOptions())
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	source := temporal.Source{Path: "/shared/train.csv"}
	data, _, err := dataset.Read(source.Path, source.Options)
	if err != nil {
		log.Panic(err)
	}
	search, err := temporal.Run(ctx, c, source, data, tune.Config{Trials: 1000}, temporal.Options{})
	if err != nil {
		log.Panic(err)
	}
	winner, err := search.Winner()
	if err != nil {
		log.Panic(err)
	}
	m, err := winner.Fit(ctx, data, layerwise.Options{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(winner, m.Save("best.model"))
}

func ExampleWork() {
	c, err := client.Dial(envconfig.MustLoadDefaultClientOptions())
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()
	if err := temporal.Work(context.Background(), c, temporal.WorkerOptions{}); err != nil {
		log.Panic(err)
	}
}
