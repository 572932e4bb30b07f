package main

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/parquet"
	"github.com/mercer/mercer/internal/output"
	"github.com/spf13/cobra"
)

// tableWriters is by a file's ending. Those with no writer are refused, so that none gets CSV under its name.
var tableWriters = map[string]func(io.Writer, []string) cell.Writer{
	".parquet": parquet.NewWriter, ".pq": parquet.NewWriter, ".jsonl": dataset.NewJSONLinesWriter, ".ndjson": dataset.NewJSONLinesWriter,
	".json": nil, ".xlsx": nil, ".xls": nil, ".tsv": nil, ".gz": nil, ".zip": nil, ".npy": nil,
}

// writeTable lets write start a table at path, or else on standard output. A file is replaced only once the table is whole.
func writeTable(cmd *cobra.Command, path string, write func(start func(header []string) cell.Writer) error) error {
	ending := strings.ToLower(filepath.Ext(path))
	newWriter, listed := tableWriters[ending]
	if !listed {
		newWriter = dataset.NewCSVWriter
	} else if newWriter == nil {
		return errors.Errorf("--out %s: a %s file cannot be written: name a .csv, .parquet or .jsonl file", path, ending)
	}
	writeTo := func(w io.Writer) error {
		return write(func(header []string) cell.Writer { return newWriter(w, header) })
	}
	if path == "" || path == "-" {
		if pipe, terminal := unguarded(cmd.OutOrStdout()); !terminal { // there the text is data, and stays as it is
			return writeTo(pipe)
		}
		return writeTo(cmd.OutOrStdout())
	}
	err := checkOutput(path, append(cmd.Flags().Args(), cmd.Flag("label-file").Value.String())...)
	if err == nil {
		err = output.WriteWith(path, writeTo)
	}
	if err == nil {
		cmd.PrintErrln("wrote", path)
	}
	return err
}
