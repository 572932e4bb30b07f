// Command mercer trains kernel networks on a file, and predicts with them.
package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/setting"
	"github.com/spf13/cobra"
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
	root.AddCommand(demoCommand(), trainCommand(), tuneCommand(), predictCommand(), evalCommand(),
		explainCommand(), exportCommand(), reportCommand(), workerCommand())
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetHelpFunc(printHelp)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil {
		_, _ = fmt.Fprintln(stderr, "mercer:", setting.Reword(err, flagOf(cmd)))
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
