package dataset_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/mercer/mercer/dataset"
	"gorgonia.org/tensor"
)

func Example() {
	// A title line, semicolons, decimal commas, a text column and a missing value. So few rows have only rare categories.
	train, summary, err := dataset.Read("testdata/survey.csv", dataset.Options{KeepRare: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary)
	fmt.Println(train.X.Float32s(), train.Labels)

	// Commas, the columns in another order, no label, and an island that training did not have.
	fresh, summary, err := train.Schema.Read("testdata/new.csv", dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fresh.X.Float32s())
	fmt.Println(summary.Warnings[0])
	// Output:
	// testdata/survey.csv (semicolon-separated, with a header): 4 rows, 3 features from 2 columns, label "species" with 2 classes: "Adelie", "Gentoo"
	// [1 0 46.5 0 1 39.5 1 0 42.000004 0 1 40] [1 0 1 0]
	// [1 0 45.25 0 0 38]
	// testdata/new.csv: column "island" has values that were rare or absent in training, which count as none of its categories: "Torgersen"
}

func ExampleSet_Holdout() {
	set := &dataset.Set{
		X:      tensor.New(tensor.WithShape(6, 1), tensor.WithBacking([]float32{1, 2, 3, 4, 5, 6})),
		Labels: []int{0, 0, 0, 1, 1, 1},
	}
	trainRows, validationRows := set.Holdout(2, 1)
	fmt.Println(set.Select(trainRows).Labels, set.Select(validationRows).Labels)
	// Output: [0 0 1 1] [0 1]
}

func ExampleWriteCSV() {
	if err := dataset.WriteCSV(os.Stdout, []string{"label"}, [][]string{{"-1"}, {"=1+1"}}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// label
	// -1
	// '=1+1
}

func ExampleEncoder() {
	homes := strings.NewReader("area,town,rent\n40,Bonn,510.5\n90,Ulm,930\n70,Ulm,800\n")
	train, _, err := dataset.Decode("homes", homes, dataset.Options{KeepRare: true})
	if err != nil {
		log.Fatal(err)
	}
	type home struct {
		Area float64
		Town string
	}
	encoder, err := dataset.NewEncoder[home](train.Schema)
	if err != nil {
		log.Fatal(err)
	}
	set, summary, err := encoder.Encode(home{Area: 55, Town: "Ulm"}, home{Area: 9000, Town: "Bonn"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.X.Float32s())
	fmt.Println(summary.Warnings[0])
	// Output:
	// [55 0 1 9000 1 0]
	// input: row 2: column "area" holds "9000", far outside training's 40 to 90 (1 such row)
}

// A file of any length is read a chunk at a time, and encoded as the training file was.
func ExampleSchema_ReadChunks() {
	train, _, err := dataset.Read("testdata/survey.csv", dataset.Options{KeepRare: true})
	if err != nil {
		log.Fatal(err)
	}
	keep := dataset.Options{Keep: []string{"island"}}
	_, err = train.Schema.ReadChunks("testdata/new.csv", keep, func(c dataset.Chunk) error {
		fmt.Println(c.Set.X.Shape(), c.Kept[1])
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: (2, 3) [Torgersen]
}
