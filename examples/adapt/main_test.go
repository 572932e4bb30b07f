package main

import "testing"

func TestMMDHalvesTheErrorOnTheShiftedDomain(t *testing.T) {
	for seed := range uint64(3) {
		plain, adapted := errorsOf(seed)
		if t.Log(plain, adapted); adapted > plain/2 {
			t.Errorf("the error is %.3f with MMD, and %.3f without", adapted, plain)
		}
	}
}
