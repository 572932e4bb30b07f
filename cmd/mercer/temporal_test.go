package main

import (
	"context"
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/spf13/pflag"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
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

func TestAPIKeyTravelsOverTLS(t *testing.T) {
	isolateTemporal(t, "")
	t.Setenv("TEMPORAL_API_KEY", "sesame")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const permissionDenied = "7"
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", permissionDenied)
		w.Header().Set("Grpc-Message", "refused "+r.Header.Get("Authorization"))
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	authority := tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	_, err := command(t, "worker", "--temporal", server.Listener.Addr().String(), "--tls-ca-path", authority)
	testkit.Fails(t, err, "refused Bearer sesame")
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
		"--slots=1": "cannot reach the Temporal server at " + address, "--slots=0": "--slots is 0", "--memory=0": "positive number of GiB",
	} {
		_, err := command(t, "worker", "--temporal", address, flag)
		testkit.Fails(t, err, want)
	}
}

func TestTuneRefusals(t *testing.T) {
	isolateTemporal(t, "")
	address, data := closedPort(t), markupTable(t)
	_, err := command(t, "tune", data, "--temporal", address)
	testkit.Fails(t, err, "cannot reach the Temporal server at "+address)
	_, err = command(t, "tune", data, "--namespace", "research")
	testkit.Fails(t, err, "--namespace does not apply without --temporal")
}

func TestTuneOnTemporalMatchesLocal(t *testing.T) {
	program, err := exec.LookPath("temporal")
	if err != nil {
		t.Skip("this needs a Temporal server, but the program temporal is not on PATH")
	}
	isolateTemporal(t, "")
	server, err := testsuite.StartDevServer(t.Context(), testsuite.DevServerOptions{
		ExistingPath: program, Stdout: io.Discard, Stderr: io.Discard,
		ClientOptions: &client.Options{Namespace: "research", Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))},
	})
	testkit.Must(t, err)
	defer func() { _ = server.Stop() }()
	defer server.Client().Close()
	t.Setenv("TEMPORAL_NAMESPACE", "research")
	connection := []string{"--temporal", server.FrontendHostPort(), "--task-queue", "small"}

	ctx, interrupt := context.WithCancel(t.Context())
	status := make(chan int)
	go func() { status <- run(ctx, append([]string{"worker"}, connection...), io.Discard, io.Discard) }()
	defer func() {
		if interrupt(); <-status != 0 {
			t.Error("the worker failed")
		}
	}()

	search := []string{"tune", ringsFile(t, 1), "--label", "ring", "--ignore", "id,radius", "--trials", "6", "--seed", "3"}
	local, remote := jsonResults(t, search...), jsonResults(t, append(search, connection...)...)
	if len(local.Ranking) != 6 || !reflect.DeepEqual(remote.Ranking, local.Ranking) {
		t.Errorf("the cluster ranks\n%v\nbut this process ranks\n%v", remote.Ranking, local.Ranking)
	}
	for _, args := range [][]string{search, {"worker"}} {
		_, err = command(t, slices.Concat(args, connection, []string{"--namespace", "absent"})...)
		testkit.Fails(t, err, "absent", "not found")
	}
}
