package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/mercer/mercer/tune"
	"github.com/mercer/mercer/tune/temporal"
	"github.com/spf13/cobra"
)

func workerCommand() *cobra.Command {
	var (
		c       cluster
		options temporal.WorkerOptions
	)
	cmd := &cobra.Command{
		Use:   "worker --temporal ADDRESS",
		Short: "Run the trials of mercer tune --temporal, until interrupted",
		Args:  arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkPositive(cmd.Flags(), "slots"); err != nil {
				return err
			}
			defer limitHeap(cmd, options.Memory)()
			return work(cmd, &c, options)
		},
	}
	c.addFlags(cmd.Flags(), "the Temporal server's `ADDRESS` (default: $TEMPORAL_ADDRESS, the profile's, or localhost:7233)")
	cmd.Flags().IntVar(&options.Slots, "slots", 0, "`N` trials at once (default: one for every four cores)")
	cmd.Flags().Var((*memoryFlag)(&options.Memory), "memory", "`GiB` of memory for the slots to share"+memoryDefault)
	return cmd
}

func work(cmd *cobra.Command, c *cluster, options temporal.WorkerOptions) error {
	ctx, restore := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer restore()
	connection, err := c.dial(ctx, slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if err != nil {
		return err
	}
	defer connection.Close()
	options.Queue, options.Progress = c.queue, func(e tune.Entry) {
		cmd.PrintErrf("%v: %s\n", e.Trial, cmp.Or(e.Result.Failure, fmt.Sprintf("error %.5g", e.Result.Error)))
	}
	cmd.PrintErrln("connected; waiting for trials")
	return temporal.Work(ctx, connection, options)
}
