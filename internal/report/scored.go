package report

import (
	"context"
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/mat"
)

const (
	maxScoredRows = 20000
	// predictionChunk bounds the probabilities that are held at once, for models of thousands of classes.
	predictionChunk = 1024
)

// scored is rows of the data in random order, so that any first few are a fair sample, and the model's answers.
type scored struct {
	*dataset.Set
	modelClass []int // for each of the data's classes, its index in the model, or −1
	classes    []string
	outside    int // rows that lie outside what training saw

	answers           []string   // for classification
	confidences       []float64  // the probability of each answer
	actual, predicted *mat.Dense // for regression
}

func score(ctx context.Context, m *model.Model, data *dataset.Set) (*scored, error) {
	classify := m.Classes() != nil
	if data.Len() == 0 || classify && len(data.Labels) != data.Len() || !classify && data.Targets == nil {
		return nil, errors.New("the data needs rows, each with its label")
	}
	order := rand.New(rand.NewPCG(0, 0)).Perm(data.Len())
	s := &scored{Set: data.Select(order[:min(len(order), maxScoredRows)])}
	if classify {
		s.matchClasses(m.Classes())
	} else {
		s.actual = mat.NewDense(s.Len(), dense.RowSize(s.Targets), dense.Float64s(s.Targets))
	}
	var values []float64
	for from := 0; from < s.Len(); from += predictionChunk {
		predictions, err := m.Predict(ctx, dense.Rows(s.X, from, min(s.Len(), from+predictionChunk)))
		if err != nil {
			return nil, err
		}
		for _, p := range predictions {
			s.outside += min(1, len(p.Outside))
			if classify {
				s.answers, s.confidences = append(s.answers, p.Class), append(s.confidences, p.Values[p.Label])
			} else {
				values = append(values, p.Values...)
			}
		}
	}
	if classify {
		return s, nil
	}
	targets := dense.RowSize(s.Targets)
	if len(values) != s.Len()*targets {
		return nil, errors.Errorf("the data has %d targets, but the model predicts %d", targets, len(values)/s.Len())
	}
	s.predicted = mat.NewDense(s.Len(), targets, values)
	return s, nil
}

func (s *scored) matchClasses(known []string) {
	index := make(map[string]int, len(known))
	for i, name := range known {
		index[name] = i + 1
	}
	s.classes = s.ClassNames()
	for _, name := range s.classes {
		s.modelClass = append(s.modelClass, index[name]-1)
	}
}
