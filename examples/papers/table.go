package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

type place struct {
	Row    string `json:"row"`
	Column string `json:"column"`
}

func (p place) String() string { return p.Row + "/" + p.Column }

type experiment func(context.Context, *bench) (result, error)

type cell struct {
	place
	paper   float64 // its figure, or 0 if it has none
	measure experiment
}

type table struct {
	name     string // in the ledger
	title    string
	accuracy bool // its paper gives accuracies, not errors
	cells    []cell
	// body replaces the grid of cells, and footer follows it.
	body, footer func(t table, done map[place]result) string
}

// add adds a row's cells, one for each column. papers may be nil.
func (t *table) add(row string, columns []string, papers []float64, measure func(column int) experiment) {
	for i, column := range columns {
		c := cell{place: place{row, column}, measure: measure(i)}
		if papers != nil {
			c.paper = papers[i]
		}
		t.cells = append(t.cells, c)
	}
}

// addOnce adds a value to a list, unless it is there.
func addOnce(list *[]string, value string) {
	if !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
}

func (t table) markdown(done map[place]result) string {
	if t.body == nil {
		t.body = table.grid
	}
	text := fmt.Sprintf("### %s\n\n%s", t.title, t.body(t, done))
	if t.footer != nil {
		text += "\n" + t.footer(t, done)
	}
	return text
}

func (t table) figure(r result) string {
	if r.Failed {
		return "did not train"
	}
	if t.accuracy {
		r.Error = 100 - r.Error
	}
	return fmt.Sprintf("%.2f ± %.2f", r.Error, r.Margin)
}

// grid leaves out the rows that have not been run. It marks reduced cells if there are others beside them.
func (t table) grid(done map[place]result) string {
	var rows, columns, reductions []string
	mixed := slices.ContainsFunc(slices.Collect(maps.Values(done)), func(r result) bool { return r.Reduced == nil })
	texts := map[place]string{}
	for _, c := range t.cells {
		addOnce(&columns, c.Column)
		r, found := done[c.place]
		if !found {
			continue
		}
		addOnce(&rows, c.Row)
		for _, reduction := range r.Reduced {
			addOnce(&reductions, reduction)
		}
		text := t.figure(r)
		if mixed && r.Reduced != nil {
			text += "<sup>r</sup>"
		}
		if c.paper != 0 {
			text += fmt.Sprintf(" (%.2f)", c.paper)
		}
		texts[c.place] = text
	}
	lines := [][]string{append([]string{""}, columns...)}
	for _, row := range rows {
		line := []string{row}
		for _, column := range columns {
			line = append(line, texts[place{row, column}])
		}
		lines = append(lines, line)
	}
	if reductions == nil {
		return markdownTable(lines)
	}
	label := "Reduced"
	if mixed {
		label = "<sup>r</sup> Reduced"
	}
	return fmt.Sprintf("%s\n%s to %s.\n", markdownTable(lines), label, strings.Join(reductions, ", "))
}

// markdownTable takes the header first.
func markdownTable(lines [][]string) string {
	var text strings.Builder
	for i, line := range lines {
		text.WriteString("| " + strings.Join(line, " | ") + " |\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(line)) + "|\n")
		}
	}
	return text.String()
}
