package main

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/testkit"
	"github.com/spf13/pflag"
	"go.temporal.io/sdk/client"
)

// isolateTemporal hides the developer's own Temporal settings, and gives the test this configuration file.
func isolateTemporal(t *testing.T, config string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TEMPORAL_") {
			t.Setenv(name, "") // so that it is restored
			testkit.Must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("TEMPORAL_CONFIG_FILE", tempFile(t, config))
}

func clientOptionsOf(t *testing.T, args string) (client.Options, error) {
	var c cluster
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	c.addFlags(flags, "")
	testkit.Must(t, flags.Parse(strings.Fields(args)))
	return c.clientOptions()
}

func TestFlagsOverrideEnvironmentOverridesProfile(t *testing.T) {
	isolateTemporal(t, "[profile.default]\naddress = '127.0.0.1:1'\nnamespace = 'file'\n[profile.keyed]\naddress = '127.0.0.1:2'\napi_key = 'key'\n")
	type outcome struct {
		address, namespace string
		key, tls           bool
	}
	for _, c := range []struct {
		environment, args string
		want              outcome
	}{
		{"", "", outcome{"127.0.0.1:1", "file", false, false}},
		{"variable", "--tls", outcome{"127.0.0.1:1", "variable", false, true}},
		{"variable", "--temporal 127.0.0.1:3 --namespace flag --api-key key", outcome{"127.0.0.1:3", "flag", true, true}},
		{"", "--profile keyed", outcome{"127.0.0.1:2", "default", true, true}},
		{"", "--profile keyed --tls=false", outcome{"127.0.0.1:2", "default", true, false}},
		{"", "--tls-server-name name", outcome{"127.0.0.1:1", "file", false, true}},
	} {
		t.Run(c.args, func(t *testing.T) {
			if c.environment != "" {
				t.Setenv("TEMPORAL_NAMESPACE", c.environment)
			}
			o, err := clientOptionsOf(t, c.args)
			testkit.Must(t, err)
			if got := (outcome{o.HostPort, o.Namespace, o.Credentials != nil, o.ConnectionOptions.TLS != nil}); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
	for args, want := range map[string]string{
		"--profile absent": "absent", "--config-file absent.toml": "--config-file", "--tls-ca-path absent.pem": "absent.pem",
		"--tls=false --tls-server-name name": "do not apply",
	} {
		_, err := clientOptionsOf(t, args)
		testkit.Fails(t, err, want)
	}
}

func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	testkit.Must(t, listener.Close())
	return listener.Addr().String()
}

func TestWorkerRefusals(t *testing.T) {
	isolateTemporal(t, "")
	address := closedPort(t)
	for flag, want := range map[string]string{
		"--slots=1": "cannot reach the Temporal server at " + address, "--slots=0": "--slots is 0", "--memory=0": "--memory is 0",
	} {
		_, err := command(t, "worker", "--temporal", address, flag)
		testkit.Fails(t, err, want)
	}
}
