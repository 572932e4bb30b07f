package tabular_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/tabular"
)

func Example() {
	// A parcel is late if it is heavy and goes by road, or if nobody weighed it.
	text := "weight,route,arrival\n"
	for i := range 200 {
		weight, route, arrival := fmt.Sprint(i%19), []string{"air", "road"}[i%2], "on time"
		if i%7 == 0 {
			weight = ""
		}
		if weight == "" || i%19 > 9 && route == "road" {
			arrival = "late"
		}
		text += weight + "," + route + "," + arrival + "\n"
	}
	data, _, err := dataset.Decode("parcels", strings.NewReader(text), dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}

	m, err := tabular.Fit(context.Background(), data, tabular.Config{})
	if err != nil {
		log.Fatal(err)
	}

	fresh, _, err := m.Schema().Decode("new", strings.NewReader("weight,route\n15,road\n15,air\n,air\n"),
		dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	predictions, err := m.Predict(context.Background(), fresh.X)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range predictions {
		fmt.Println(p.Class)
	}
	// Output:
	// late
	// on time
	// late
}
