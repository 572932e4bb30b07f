package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/tune"
	"github.com/mercer/mercer/tune/temporal"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
)

// A cluster is the flags that say how to reach Temporal. They are named as in its own command line, and
// as there they override the environment, which overrides the profile.
type cluster struct {
	address, namespace, apiKey, queue string
	load                              envconfig.LoadClientConfigProfileOptions
	useTLS                            bool
	tls                               envconfig.ClientConfigTLS

	flags *pflag.FlagSet // only these
}

func (c *cluster) addFlags(to *pflag.FlagSet, purpose string) {
	c.flags = pflag.NewFlagSet("", pflag.ContinueOnError)
	c.flags.StringVar(&c.address, "temporal", "", purpose)
	c.flags.StringVar(&c.namespace, "namespace", "", "Temporal's `NAMESPACE` (default: $TEMPORAL_NAMESPACE, the profile's, or default)")
	c.flags.StringVar(&c.queue, "task-queue", "", "the `QUEUE` that the workers serve (default: mercer)")
	c.flags.StringVar(&c.apiKey, "api-key", "", "Temporal's API `KEY`; $TEMPORAL_API_KEY keeps it from other users' eyes")
	c.flags.StringVar(&c.load.ConfigFileProfile, "profile", "", "the `PROFILE` in Temporal's configuration file")
	c.flags.StringVar(&c.load.ConfigFilePath, "config-file", "", "Temporal's configuration `FILE` (default: its own temporal.toml)")
	c.flags.BoolVar(&c.useTLS, "tls", false, "reach Temporal over TLS (default: if there is an API key or another TLS setting)")
	c.flags.StringVar(&c.tls.ClientCertPath, "tls-cert-path", "", "the `FILE` of the client's certificate")
	c.flags.StringVar(&c.tls.ClientKeyPath, "tls-key-path", "", "the `FILE` of the client's private key")
	c.flags.StringVar(&c.tls.ServerCACertPath, "tls-ca-path", "", "the `FILE` of the certificate that signed the server's")
	c.flags.StringVar(&c.tls.ServerName, "tls-server-name", "", "the `NAME` that the server's certificate must have")
	to.AddFlagSet(c.flags)
}

func (c *cluster) clientOptions() (client.Options, error) {
	if path := c.load.ConfigFilePath; path != "" {
		if _, err := os.Stat(path); err != nil {
			return client.Options{}, errors.Wrap(err, "--config-file")
		}
	}
	profile, err := envconfig.LoadClientConfigProfile(c.load)
	if err != nil {
		return client.Options{}, errors.Wrap(err, "Temporal's configuration")
	}
	profile.Address = cmp.Or(c.address, profile.Address, client.DefaultHostPort)
	profile.Namespace = cmp.Or(c.namespace, profile.Namespace, client.DefaultNamespace)
	profile.APIKey = cmp.Or(c.apiKey, profile.APIKey)
	if profile.TLS, err = c.overrideTLS(profile.TLS); err != nil {
		return client.Options{}, err
	}
	options, err := profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	return options, errors.Wrap(err, "Temporal's configuration")
}

func (c *cluster) overrideTLS(tls *envconfig.ClientConfigTLS) (*envconfig.ClientConfigTLS, error) {
	given := cmp.Or(c.tls.ClientCertPath, c.tls.ClientKeyPath, c.tls.ServerCACertPath, c.tls.ServerName) != ""
	switch off := c.flags.Changed("tls") && !c.useTLS; {
	case off && given:
		return nil, errors.New("the other --tls flags do not apply with --tls=false")
	case off:
		return &envconfig.ClientConfigTLS{Disabled: true}, nil
	case !given && !c.useTLS:
		return tls, nil
	}
	tls = cmp.Or(tls, &envconfig.ClientConfigTLS{})
	override := func(flag string, path *string, data *[]byte) {
		if flag != "" {
			*path, *data = flag, nil
		}
	}
	override(c.tls.ClientCertPath, &tls.ClientCertPath, &tls.ClientCertData)
	override(c.tls.ClientKeyPath, &tls.ClientKeyPath, &tls.ClientKeyData)
	override(c.tls.ServerCACertPath, &tls.ServerCACertPath, &tls.ServerCACertData)
	tls.Disabled, tls.ServerName = false, cmp.Or(c.tls.ServerName, tls.ServerName)
	return tls, nil
}

// dial sends the SDK's log to handler.
func (c *cluster) dial(ctx context.Context, handler slog.Handler) (client.Client, error) {
	options, err := c.clientOptions()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	options.Logger = log.NewStructuredLogger(slog.New(handler))
	connection, err := client.DialContext(ctx, options)
	return connection, errors.Wrapf(err, "cannot reach the Temporal server at %s", options.HostPort)
}

// searcher returns what runs a search on the data at path: the cluster if --temporal is given, and otherwise this process.
func (c *cluster) searcher(cmd *cobra.Command, path string, format *dataset.Options) searcher {
	return func(ctx context.Context, data *dataset.Set, config tune.Config, options tune.Options) (*tune.Search, error) {
		if !c.flags.Changed("temporal") {
			if err := refuse(c.flags, "without --temporal", namesOf(c.flags)...); err != nil {
				return nil, err
			}
			return tune.Run(ctx, data, config, options)
		}
		if path == "-" {
			return nil, errors.New("the workers cannot read standard input: give DATA as a file that they can reach")
		}
		connection, err := c.dial(ctx, slog.DiscardHandler)
		if err != nil {
			return nil, err
		}
		defer connection.Close()
		return temporal.Run(ctx, connection, temporal.Source{Path: path, Options: *format}, data, config, temporal.Options{
			Queue: c.queue, Budget: options.Budget, Stop: options.Stop, Progress: options.Progress,
			Notice: func(message string) { cmd.PrintErrln(message) },
		})
	}
}
