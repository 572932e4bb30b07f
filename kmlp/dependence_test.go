package kmlp_test

import (
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/kmlp"
)

func TestASeriesGetsItsCalendarAndIsValidatedOnItsLatestRows(t *testing.T) {
	data, later := toy.Days(t, 600, 0)
	m, err := kmlp.Fit(t.Context(), data, kmlp.Config{})
	toy.Learns(t, m, err, later, 1.6) // it is 2.9 without the weekday
	toy.Honest(t, m, later, "later dates")
}

func TestWholeGroupsValidate(t *testing.T) {
	data, fresh := toy.Patients(t, 100)
	m, err := kmlp.Fit(t.Context(), data, kmlp.Config{})
	testkit.Must(t, err)
	toy.Honest(t, m, fresh, "new groups")
}
