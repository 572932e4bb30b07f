package machine_test

import (
	"fmt"

	"github.com/mercer/mercer/machine"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func ExampleNew() {
	g := gorgonia.NewGraph()
	x := gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float64{1, 2, 3, 4})), gorgonia.WithName("x"))
	w := gorgonia.NewMatrix(g, tensor.Float64, gorgonia.WithShape(2, 1), gorgonia.WithInit(gorgonia.Ones()), gorgonia.WithName("w"))
	cost := gorgonia.Must(gorgonia.Mean(gorgonia.Must(gorgonia.Rectify(gorgonia.Must(gorgonia.Mul(x, w))))))

	vm, err := machine.New(gorgonia.Nodes{cost}, gorgonia.Nodes{w})
	if err == nil {
		err = vm.RunAll()
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	grad, _ := w.Grad()
	fmt.Println(cost.Value(), grad.Data(), vm.(*machine.Machine).Slow())
	// Output: 5 [2 3] []
}
