// Command mercer trains kernel networks on a file, and predicts with them.
package main

import (
	"context"
	"io"
	"os"
	"slices"
	"strconv"
	"time"
	_ "time/tzdata" // for times in a zone such as Europe/Paris, on a machine that lacks them

	"github.com/pkg/errors"
	"github.com/mercer/mercer/setting"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

// run returns the exit status. Results go to stdout; progress, warnings and errors go to stderr.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "mercer",
		Short:         "Kernel networks, for trying on a file before writing Go",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(demoCommand(), trainCommand(), tuneCommand(), predictCommand(), evalCommand(), thresholdCommand(),
		explainCommand(), reportCommand(), workerCommand())
	for _, cmd := range root.Commands() {
		addDevice(cmd)
	}
	root.AddCommand(exportCommand()) // which computes nothing
	root.SetArgs(args)
	root.SetOut(guard{stdout})
	root.SetErr(guard{stderr})
	root.SetHelpFunc(printHelp)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil {
		root.PrintErrln("mercer:", setting.Reword(err, flagOf(cmd)))
	}
	return exitStatus(err)
}

// arguments insists on the arguments that a command's Use line names.
func arguments(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return errors.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// checkPositive refuses a number or a duration that was given and is not above 0, which the library would take for its default.
func checkPositive(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		text := flags.Lookup(name).Value.String()
		number, _ := strconv.ParseFloat(text, 64)
		duration, _ := time.ParseDuration(text)
		if flags.Changed(name) && !(number > 0 || duration > 0) {
			return errors.Errorf("--%s is %s, but must be positive", name, text)
		}
	}
	return nil
}

// refuse returns an error if any of these flags was given.
func refuse(flags *pflag.FlagSet, reason string, names ...string) error {
	if at := slices.IndexFunc(names, flags.Changed); at >= 0 {
		return errors.Errorf("--%s does not apply %s", names[at], reason)
	}
	return nil
}

// namesOf lists some flags.
func namesOf(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}
