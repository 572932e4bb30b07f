package pendigits_test

import (
	"fmt"
	"log"

	"github.com/mercer/mercer/dataset/pendigits"
)

func ExampleLoad() {
	train, test, err := pendigits.Load()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(train.X.Shape(), test.X.Shape(), train.Classes)
	// Output: (7494, 16) (3498, 16) [0 1 2 3 4 5 6 7 8 9]
}
