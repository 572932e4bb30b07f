package pendigits

import (
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
)

func TestLoadAgreesWithRead(t *testing.T) {
	train, test, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	if train.Len() != 7494 || test.Len() != 3498 {
		t.Errorf("got %d and %d rows", train.Len(), test.Len())
	}
	for path, got := range map[string]*dataset.Set{"train.csv.gz": train, "test.csv.gz": test} {
		want, _, err := dataset.Read(path, dataset.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(got.X.Float32s(), want.X.Float32s()) || !slices.Equal(got.Labels, want.Labels) || !slices.Equal(got.Classes, want.Classes) {
			t.Errorf("%s: Load and Read differ", path)
		}
	}
}
