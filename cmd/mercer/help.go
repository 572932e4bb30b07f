package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// examples holds each command's, under its name.
var examples = map[string][]string{
	"mercer": {
		"mercer demo",
		"mercer train sales.csv --label price --out sales.model",
		"mercer predict sales.model new.csv",
	},
	"demo": {"mercer demo", "mercer demo --out digits.model"},
	"train": {
		"mercer train sales.csv --label price --ignore id --out sales.model",
		"mercer train payments.csv --label status --cost fraud=20 --folds 5",
		"mercer train train.csv --test test.csv --model kmlp --centers 4000",
		"mercer train mnist/ --augment shift",
		"mercer train photos/ --size 48 --augment flip,shift --out photos.model",
	},
	"tune": {
		"mercer tune sales.csv --label price --budget 10m --out sales.model",
		"mercer tune train.csv --trials 200 --temporal localhost:7233",
	},
	"predict": {
		"mercer predict sales.model new.csv --keep id",
		"mercer predict sales.model new.xlsx --keep id --out predictions.parquet",
		"mercer predict sales.model new.csv --reasons 3",
		"zcat new.csv.gz | mercer predict sales.model -",
		"mercer predict photos.model new/ one.jpg two.png --top 1",
	},
	"eval":      {"mercer eval sales.model test.csv", "mercer eval sales.model test.csv --weight orders --json"},
	"threshold": {"mercer threshold fraud.model held-out.csv --recall 0.9 --out fraud.model"},
	"explain":   {"mercer explain sales.model test.csv", "mercer explain sales.model new.csv --row 7", "mercer explain photos.model one.jpg --row 1 --out why.png"},
	"export":    {"mercer export sales.model --out sales.onnx"},
	"report":    {"mercer report sales.model test.csv --out report.html"},
	"worker":    {"mercer worker --temporal localhost:7233 --slots 2"},
}

// flagGroups orders the help. A flag that is in none comes first, so the list holds only what can wait.
var flagGroups = []struct{ title, names string }{
	{"Columns", "label ignore weight task categorical numeric text missing label-file"},
	{"Pictures", "size"},
	{"Scoring", "test test-label-file holdout folds"},
	{"Threshold", "cost recall balanced"},
	{"Search", "trials metric budget search-rows"},
	{"Model", "model form depth width channels centers kernel bandwidth degree raw unskew learn-scales prune"},
	{"Training", "method epochs batch rate penalty weight-decay dropout hidden-loss output-loss augment seed"},
	{"File layout, where the guess is wrong", "header separator decimal skip encoding sheet"},
	{"Temporal cluster", "temporal namespace task-queue api-key profile config-file " +
		"tls tls-cert-path tls-key-path tls-ca-path tls-server-name"},
}

const helpColumns = 110

// printHelp prints what a command does, then examples, and only then its flags, in groups.
func printHelp(cmd *cobra.Command, _ []string) {
	var help strings.Builder
	section := func(title, body string) {
		if strings.TrimSpace(body) != "" {
			fmt.Fprintf(&help, "\n%s:\n%s\n", title, strings.TrimRight(body, "\n"))
		}
	}
	fmt.Fprintln(&help, strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)))
	section("Examples", "  "+strings.Join(examples[cmd.Name()], "\n  "))
	if cmd.HasAvailableSubCommands() {
		section("Usage", fmt.Sprintf("  %[1]s COMMAND\n  %[1]s COMMAND --help", cmd.CommandPath()))
	} else {
		section("Usage", "  "+cmd.UseLine())
	}
	section("Commands", listCommands(cmd))

	ungrouped := namesOf(cmd.Flags())
	for _, group := range flagGroups {
		ungrouped = slices.DeleteFunc(ungrouped, func(name string) bool { return slices.Contains(strings.Fields(group.names), name) })
	}
	section("Flags", listFlags(cmd, ungrouped))
	for _, group := range flagGroups {
		section(group.title, listFlags(cmd, strings.Fields(group.names)))
	}
	_, _ = fmt.Fprint(cmd.OutOrStdout(), help.String())
}

func listCommands(cmd *cobra.Command) (list string) {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			list += fmt.Sprintf("  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
	}
	return list
}

// listFlags describes those of the named flags that the command has.
func listFlags(cmd *cobra.Command, names []string) string {
	const switchValues = "[=true|false]" // which pflag prints, although a switch needs neither
	some := pflag.NewFlagSet("", pflag.ContinueOnError)
	some.SortFlags = false
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag != nil {
			some.AddFlag(flag)
		}
	}
	return strings.ReplaceAll(some.FlagUsagesWrapped(helpColumns), switchValues, strings.Repeat(" ", len(switchValues)))
}
