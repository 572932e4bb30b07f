package machine

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/term"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
)

// A Machine is the gorgonia.VM that [New] returns. It serves one goroutine.
type Machine struct {
	outputs, weights gorgonia.Nodes
	noise            *rand.PCG
	seeded           bool
	*plan            // nil once the machine is closed
}

// New returns a machine that computes some outputs. With weights, the first output is the cost, and the machine trains:
// each run adds the cost's gradient to each weight's Grad, where a solver finds and zeroes it. It takes that gradient
// itself, whether or not gorgonia.Grad has been called. With no weights it only predicts, in inference mode.
//
// After RunAll each output's Value is a tensor that is yours to keep, and the graph's gorgonia.Read and Set nodes have fired.
// Other nodes get no value. A gorgonia.BatchNorm that has been trained keeps its statistics.
func New(outputs, weights gorgonia.Nodes) (gorgonia.VM, error) {
	m := &Machine{outputs: slices.Clone(outputs), weights: replay.Distinct(weights), noise: rand.NewPCG(0, 0)}
	err := m.check()
	if err == nil {
		m.plan, err = m.compile(map[*gorgonia.Node]bool{})
	}
	if err != nil {
		return nil, setting.InCall(err, "machine.New")
	}
	if m.trains() {
		for _, n := range outputs[0].Graph().AllNodes() {
			replay.StartTraining(n)
		}
	}
	return m, nil
}

func (m *Machine) trains() bool { return len(m.weights) > 0 }

func (m *Machine) check() error {
	all := slices.Concat(m.outputs, m.weights)
	switch {
	case len(m.outputs) == 0 || slices.Contains(all, nil):
		return errors.New("it takes at least one output, and no node may be nil")
	case slices.ContainsFunc(all, func(n *gorgonia.Node) bool { return n.Type() == nil }):
		return errors.New("a Read or a Set has no value, and takes effect without being listed")
	case slices.ContainsFunc(all, func(n *gorgonia.Node) bool { return n.Graph() == nil || n.Graph() != all[0].Graph() }):
		return errors.New("the outputs and the weights must be in one graph")
	case m.trains() && (!m.outputs[0].IsScalar() || !dense.IsFloat(m.outputs[0].Dtype())):
		return errors.Errorf("the cost, which is the first output, has shape %v, but must be a scalar float", m.outputs[0].Shape())
	}
	for _, w := range m.weights {
		if !w.IsVar() || !dense.IsFloat(w.Dtype()) {
			return errors.Errorf("the weight %s must be a variable of float32 or float64", replay.Describe(w))
		}
	}
	return nil
}

// RunAll computes the outputs, and any gradients, from the values that the variables have now.
func (m *Machine) RunAll() error {
	if m.plan == nil {
		return errors.New("the machine is closed")
	}
	if m.stale() {
		fresh, err := m.compile(m.reader.Moving)
		if err != nil {
			return err
		}
		m.plan = fresh
	}
	if !m.seeded {
		m.seedFromWeights()
	}
	if err := m.program.Execute(); err != nil {
		return err
	}
	for i, deliver := range m.deliveries {
		if err := deliver(m.program.Elements(i)); err != nil {
			return err
		}
	}
	return nil
}

// Seed restarts the random numbers of the graph's gorgonia.Dropout nodes. Unless it is called they are seeded from the weights
// at the first run, so the same start gives the same result, and a machine that is made later draws other numbers.
func (m *Machine) Seed(seed uint64) {
	m.noise.Seed(seed, 0)
	m.seeded = true
}

func (m *Machine) seedFromWeights() {
	const enough = 1 << 12 // bytes of each
	hash := fnv.New64a()
	for _, w := range m.weights {
		raw, _ := op.Elements(w.Value(), w.Dtype(), w.Shape()) // the run reports a missing value
		_, _ = hash.Write(raw[:min(len(raw), enough)])
	}
	m.Seed(hash.Sum64())
}

// Slow returns the nodes that run by their op's own Do.
func (m *Machine) Slow() (slow gorgonia.Nodes) {
	if m.plan == nil {
		return nil
	}
	for _, t := range term.Below(m.roots...) {
		if t.Kind == term.KindForeign && t.Node.Graph() == m.outputs[0].Graph() {
			slow = append(slow, t.Node)
		}
	}
	return slow
}

// Reset does nothing: every run starts afresh.
func (*Machine) Reset() {}

// Close lets go of the machine's buffers.
func (m *Machine) Close() error {
	m.plan = nil
	return nil
}
