"""Prints tools.json: values and gradients of the kernel tools, from PyTorch's autograd in float64."""
import json

import torch

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
KERNELS = [
    ({"kernel": "gaussian", "sigma": 1.7}, lambda a, b: (-(a - b).square().sum(-1) / (2 * 1.7**2)).exp()),
    ({"kernel": "polynomial", "scale": 0.4, "offset": 1, "degree": 3}, lambda a, b: (0.4 * (a * b).sum(-1) + 1) ** 3),
]


def gram(k, x, y):
    return k(x.unsqueeze(-2), y.unsqueeze(-3))


def variance(k, x, y):
    cross = gram(k, x, y)
    return k(x, x) - (cross * torch.linalg.solve(gram(k, y, y) + 0.1 * torch.eye(len(y)), cross.T).T).sum(1)


def mmd(k, x, y):
    within = lambda a: gram(k, a, a)[~torch.eye(len(a), dtype=torch.bool)].mean()
    return within(x) + within(y) - 2 * gram(k, x, y).mean()


def hsic(k, x, y):
    centring = torch.eye(len(x)) - 1 / len(x)
    return (gram(k, x, x) @ centring @ gram(KERNELS[0][1], y, y) @ centring).trace() / (len(x) - 1) ** 2


def record(t):
    return {"shape": list(t.shape), "data": [float(f"{v:.13g}") for v in t.flatten().tolist()]}


cases = []
for op, function, shapes in [
    ("paired", lambda k, x, y: k(x, y), [(5, 3), (5, 3)]),
    ("batchgram", gram, [(3, 4, 2), (3, 2, 2)]),
    ("variance", variance, [(5, 3), (4, 3)]),
    ("mmd", mmd, [(5, 3), (4, 3)]),
    ("hsic", hsic, [(6, 3), (6, 2)]),
]:
    for params, k in KERNELS:
        inputs = {name: torch.randn(shape).round(decimals=3).requires_grad_() for name, shape in zip("xy", shapes)}
        output = function(k, *inputs.values())
        upstream = torch.randn(output.shape).round(decimals=3)
        output.backward(upstream)
        cases.append({
            "op": op, "params": params, "output": record(output), "upstream": record(upstream),
            "inputs": {name: record(t) for name, t in inputs.items()}, "grads": {name: record(t.grad) for name, t in inputs.items()},
        })
print("[\n" + ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases) + "\n]")
