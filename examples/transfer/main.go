// Transfer makes the tables of docs/transfer.md from a folder of MNIST's IDX files.
//
//	go run ./examples/transfer [-validate] FOLDER pairs|scarce|bodies
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/mercer/mercer/dataset"
)

// An experiment trains on one set and reports its errors on another.
type experiment struct {
	train, scored *dataset.Set
	centers       int // of the largest hidden layer
	pairs         int // the most that are marked
	draws         int // of one labelled image for each class
	out           io.Writer
}

func main() {
	validate := flag.Bool("validate", false, "score the last 5000 training images, and not the test images")
	flag.Parse()
	tables := map[string]func(experiment, context.Context) error{
		"pairs": experiment.pairsTable, "scarce": experiment.scarceTable, "bodies": experiment.bodiesTable,
	}
	table := tables[flag.Arg(1)]
	if flag.NArg() != 2 || table == nil {
		log.Fatal("usage: transfer [-validate] FOLDER pairs|scarce|bodies")
	}
	e := experiment{centers: 2000, pairs: 500000, draws: 9, out: os.Stdout}
	var err error
	if e.train, e.scored, err = read(flag.Arg(0), *validate); err != nil {
		log.Fatal(err)
	}
	if err := table(e, context.Background()); err != nil {
		log.Fatal(err)
	}
}

// read never trains on the validation images, so that both ways of scoring see the same models.
func read(folder string, validate bool) (train, scored *dataset.Set, err error) {
	const held = 5000
	all, _, err := dataset.Read(folder, dataset.Options{})
	if err != nil {
		return nil, nil, err
	}
	if all.Len() < 2*held || len(all.Classes) != 10 {
		return nil, nil, fmt.Errorf("%s has %d images of %d classes, so it is not MNIST", folder, all.Len(), len(all.Classes))
	}
	train = all.Select(span(0, all.Len()-held))
	if validate {
		return train, all.Select(span(train.Len(), all.Len())), nil
	}
	if !dataset.HasTestPart(folder) {
		return nil, nil, fmt.Errorf("%s has no test images", folder)
	}
	scored, _, err = all.Schema.Read(folder, dataset.Options{})
	return train, scored, err
}

func span(from, to int) (rows []int) {
	for row := from; row < to; row++ {
		rows = append(rows, row)
	}
	return rows
}

func (e experiment) printf(format string, args ...any) { _, _ = fmt.Fprintf(e.out, format, args...) }
