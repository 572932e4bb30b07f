// Package lists has the few functions on slices that package slices lacks.
package lists

import "slices"

// Count returns how many of the values match.
func Count[T any](values []T, matches func(T) bool) int {
	n := 0
	for _, value := range values {
		if matches(value) {
			n++
		}
	}
	return n
}

// Map returns f of each value.
func Map[T, U any](values []T, f func(T) U) []U {
	results := make([]U, len(values))
	for i, value := range values {
		results[i] = f(value)
	}
	return results
}

// Filter returns the values that match, in a new slice.
func Filter[T any](values []T, matches func(T) bool) (kept []T) {
	for _, value := range values {
		if matches(value) {
			kept = append(kept, value)
		}
	}
	return kept
}

// Distinct returns the different texts, sorted.
func Distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
