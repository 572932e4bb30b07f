package temporal

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/tune"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
)

// TestMain makes the test binary a worker process, if it is called with "worker".
func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "worker" {
		fmt.Fprintln(os.Stderr, workerProcess(os.Args[2], os.Args[3], os.Args[4]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// workerProcess prints a line as each trial begins. Its trials are "real", "made up", or made up until it hangs in the nth.
func workerProcess(address, queue, trials string) error {
	go func() { // never outlive the test
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	c, err := client.Dial(quietly(address))
	if err != nil {
		return err
	}
	hangAt, _ := strconv.Atoi(trials)
	begun := 0
	return work(context.Background(), c, WorkerOptions{Queue: queue, Slots: 1}, func(ctx context.Context, data *dataset.Set, t []tune.Trial, o tune.Options) ([]tune.Result, error) {
		fmt.Println("trial")
		if begun++; begun == hangAt {
			return hang(ctx)
		}
		if trials == "real" {
			return tune.Evaluate(ctx, data, t, o)
		}
		return madeUp(ctx, data, t, o)
	})
}

func hang(ctx context.Context) ([]tune.Result, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// madeUp gives results, in all their digits, that depend on the trial alone.
func madeUp(_ context.Context, _ *dataset.Set, trials []tune.Trial, _ tune.Options) (results []tune.Result, err error) {
	for _, t := range trials {
		text, err := json.Marshal(t)
		if err != nil {
			return nil, err
		}
		hash := sha256.Sum256(text)
		rng := rand.New(rand.NewPCG(binary.LittleEndian.Uint64(hash[:]), 0))
		results = append(results, tune.Result{Error: rng.Float64(), Score: 1 + rng.Float64()})
	}
	return results, nil
}

func quietly(address string) client.Options {
	return client.Options{HostPort: address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}
}

// A server is a real one, on a free port of the loopback interface.
type server struct {
	*testsuite.DevServer
	options testsuite.DevServerOptions
}

func startServer(t testing.TB, flags ...string) *server {
	t.Helper()
	path, err := exec.LookPath("temporal")
	if err != nil {
		t.Skip("this needs a Temporal server, but the program temporal is not on PATH")
	}
	connection := quietly("")
	s := &server{options: testsuite.DevServerOptions{ExistingPath: path, ClientOptions: &connection, ExtraArgs: flags, Stdout: io.Discard, Stderr: io.Discard}}
	s.start(t)
	t.Cleanup(s.stop)
	return s
}

// onDisk returns the flags of the server in docs/cluster.md.
func onDisk(t testing.TB) []string {
	return []string{"--db-filename", filepath.Join(t.TempDir(), "temporal.db"), "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"}
}

func (s *server) start(t testing.TB) {
	t.Helper()
	started, err := testsuite.StartDevServer(t.Context(), s.options)
	testkit.Must(t, err)
	s.DevServer, s.options.ClientOptions.HostPort = started, started.FrontendHostPort()
}

func (s *server) stop() {
	s.Client().Close()
	_ = s.Stop()
}

// A rig is one test's data, task queue and workers.
type rig struct {
	t       testing.TB
	address string
	client  client.Client
	source  Source
	data    *dataset.Set
	config  tune.Config
}

func newRig(t testing.TB, s *server, trials int) *rig {
	t.Helper()
	r := &rig{t: t, address: s.FrontendHostPort(), config: tune.Config{Trials: trials, Seed: 1, Folds: 2}}
	var err error
	r.client, err = client.Dial(quietly(r.address))
	testkit.Must(t, err)
	t.Cleanup(r.client.Close)
	r.source, r.data = writeTable(t, filepath.Join(t.TempDir(), "table.csv"), 1)
	return r
}

func writeTable(t testing.TB, path string, seed uint64) (Source, *dataset.Set) {
	t.Helper()
	rng, text := rand.New(rand.NewPCG(seed, 0)), "x,y,class\n"
	for i := range 40 {
		text += fmt.Sprintf("%.4f,%.4f,%c\n", rng.NormFloat64()+float64(2*(i%2)), rng.NormFloat64(), 'a'+i%2)
	}
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	data, _, err := dataset.Read(path, dataset.Options{})
	testkit.Must(t, err)
	return Source{Path: path}, data
}

func (r *rig) session(options Options) *session {
	options.Queue = r.t.Name()
	return &session{Options: options, client: r.client, heartbeat: 2 * time.Second, patience: answerTimeout}
}

func (r *rig) run(ctx context.Context, s *session) (*tune.Search, error) {
	return s.run(ctx, r.source, r.data, r.config)
}

func (r *rig) ranking(options Options) []tune.Entry {
	r.t.Helper()
	search, err := r.run(r.t.Context(), r.session(options))
	testkit.Must(r.t, err)
	return search.Ranking()
}

// check compares a ranking with that of the whole search, run in this process.
func (r *rig) check(got []tune.Entry, evaluate evaluator) {
	r.t.Helper()
	problem, err := tune.Describe(r.data)
	testkit.Must(r.t, err)
	local, err := tune.NewSearch(problem, r.config)
	testkit.Must(r.t, err)
	for trials := local.Next(); len(trials) > 0; trials = local.Next() {
		results, err := evaluate(r.t.Context(), r.data, trials, tune.Options{})
		testkit.Must(r.t, err)
		testkit.Must(r.t, local.Record(results))
	}
	if want := local.Ranking(); len(got) != r.config.Trials || !reflect.DeepEqual(got, want) {
		r.t.Errorf("the ranking of %d trials differs from the local one of %d", len(got), len(want))
	}
}

// serve runs a worker in this process, which calls before with the number of each trial as it begins.
// It returns the number begun so far, and a function that stops it.
func (r *rig) serve(slots int, before func(ctx context.Context, nth int64) error, evaluate evaluator) (*atomic.Int64, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var (
		begun   atomic.Int64
		working sync.WaitGroup
	)
	working.Go(func() {
		err := work(ctx, r.client, WorkerOptions{Queue: r.t.Name(), Slots: slots}, func(ctx context.Context, data *dataset.Set, t []tune.Trial, o tune.Options) ([]tune.Result, error) {
			if nth := begun.Add(1); before != nil {
				if err := before(ctx, nth); err != nil {
					return nil, err
				}
			}
			return evaluate(ctx, data, t, o)
		})
		if err != nil {
			r.t.Error(err)
		}
	})
	stop := func() {
		cancel()
		working.Wait()
	}
	r.t.Cleanup(stop)
	return &begun, stop
}

// A process is a worker that can be killed.
type process struct {
	cmd    *exec.Cmd
	trials *bufio.Scanner
	begun  int
}

func (r *rig) spawn(trials string) *process {
	r.t.Helper()
	cmd := exec.Command(os.Args[0], "worker", r.address, r.t.Name(), trials)
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe()
	testkit.Must(r.t, err)
	stdout, err := cmd.StdoutPipe()
	testkit.Must(r.t, err)
	testkit.Must(r.t, cmd.Start())
	p := &process{cmd: cmd, trials: bufio.NewScanner(stdout)}
	r.t.Cleanup(func() { p.kill() })
	return p
}

// await returns once the nth trial has begun, or the process has ended.
func (p *process) await(nth int) {
	for p.begun != nth && p.trials.Scan() {
		p.begun++
	}
}

// kill returns how many trials the process began.
func (p *process) kill() int {
	_ = p.cmd.Process.Kill()
	p.await(-1)
	_ = p.cmd.Wait()
	return p.begun
}

// notices are what a session has said.
type notices chan string

func newNotices() notices { return make(notices, 100) }

func (n notices) add(message string) { n <- message }

// await fails rather than hangs, by a limit that no working run comes near.
func (n notices) await(t testing.TB, phrase string) {
	t.Helper()
	for limit := time.After(2 * time.Minute); ; {
		select {
		case message := <-n:
			if strings.Contains(message, phrase) {
				return
			}
		case <-limit:
			t.Fatalf("no notice said %q", phrase)
		}
	}
}
