"""Times PyTorch on the benchmark cases and prints `case<TAB>milliseconds<TAB>mode`.

Usage: python bench.py [--eager] [CASE...]

Everything is float32 on all cores. A case's figure is the faster of eager mode and
torch.compile, each the best of several runs. A "step" is forward plus backward.
"""

import math
import sys
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Case = tuple[Callable[[], Tensor], Callable[[Tensor], None]]


def leaf(*shape: int) -> Tensor:
    return torch.rand(*shape, requires_grad=True)


def gaussian(x: Tensor, y: Tensor, sigma: float) -> Tensor:
    norms = (x * x).sum(1)[:, None] + (y * y).sum(1)
    return torch.exp(torch.addmm(norms, x, y.T, alpha=-2).clamp_min(0) * (-0.5 / sigma**2))


def forward_only(f: Callable[[], Tensor]) -> Case:
    return f, lambda _: None


def step(loss: Callable[[], Tensor], *wrt: Tensor) -> Case:
    def backward(value: Tensor) -> None:
        torch.autograd.grad(value, wrt)

    return loss, backward


def matmul() -> Case:
    a, b = torch.rand(512, 784), torch.rand(4096, 784)
    return forward_only(lambda: a @ b.T)


def gram(d: int) -> Case:
    x, y = torch.rand(2048, d), torch.rand(4096, d)
    return forward_only(lambda: gaussian(x, y, math.sqrt(d / 6)))


def expand(d: int) -> Case:
    """sum((K(x, centers) @ alpha)^2): 512 rows, 4096 centers, 32 outputs, all three gradients."""
    x, c, a = leaf(512, d), leaf(4096, d), leaf(4096, 32)
    return step(lambda: (gaussian(x, c, math.sqrt(d / 6)) @ a).square().sum(), x, c, a)


def rff() -> Case:
    """sum((z(x) @ w)^2): 512 rows of 64, 5000 features, 64 outputs, gradients for x and w."""
    x, w = leaf(512, 64), leaf(5000, 64)
    omega, phase = torch.randn(64, 5000) / 3, torch.rand(5000) * 2 * math.pi
    scale = math.sqrt(2 / 5000)
    return step(lambda: (scale * (torch.cos(torch.addmm(phase, x, omega)) @ w)).square().sum(), x, w)


def alignment() -> Case:
    """Alignment loss of 1024 rows of 32 with 10 classes, gradient for the rows."""
    h, y = leaf(1024, 32), torch.randint(10, (1024,))

    def loss() -> Tensor:
        k, ideal = gaussian(h, h, 2.0), (y[:, None] == y).float()
        return 1 - (k * ideal).sum() / (k.norm() * ideal.norm())

    return step(loss, h)


def poly_conv() -> Case:
    """(x.f/400 + 1)^2 on 64x16x14x14 with 32 5x5 filters, same padding, both gradients."""
    x, f = leaf(64, 16, 14, 14), leaf(32, 16, 5, 5)
    return step(lambda: ((F.conv2d(x, f, padding=2) / 400 + 1) ** 2).square().sum(), x, f)


def rff_conv() -> Case:
    """64x1x28x28, 5x5 patches, same padding, 512 features, 32 channels, gradients for x and w."""
    x, w = leaf(64, 1, 28, 28), leaf(32, 512, 1, 1)
    omega, phase = torch.randn(512, 1, 5, 5) / 2, torch.rand(512) * 2 * math.pi

    def loss() -> Tensor:
        z = torch.cos(F.conv2d(x, omega, phase, padding=2))
        return (math.sqrt(2 / 512) * F.conv2d(z, w)).square().sum()

    return step(loss, x, w)


def lenet() -> Case:
    """One LeNet-5 training step with Adam on 128x1x28x28."""
    net = nn.Sequential(
        nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(),
        nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10),
    )  # fmt: skip
    adam = torch.optim.Adam(net.parameters())
    x, y = torch.rand(128, 1, 28, 28), torch.randint(10, (128,))

    def update(loss: Tensor) -> None:
        adam.zero_grad()
        loss.backward()
        adam.step()

    return lambda: F.cross_entropy(net(x), y), update


def stock_convnet() -> Case:
    """One RMSProp step of the network of Gorgonia's examples/convnet, on 100x1x28x28."""
    blocks = [m for i, o in ((1, 32), (32, 64), (64, 128)) for m in (nn.Conv2d(i, o, 3, padding=1, bias=False), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.2))]
    top = nn.Flatten(), nn.Linear(1152, 625, bias=False), nn.ReLU(), nn.Dropout(0.55), nn.Linear(625, 10, bias=False)
    net = nn.Sequential(*blocks, *top).to(memory_format=torch.channels_last)
    solver = torch.optim.RMSprop(net.parameters(), 1e-3)
    x, y = torch.rand(100, 1, 28, 28), torch.randint(10, (100,))

    def update(loss: Tensor) -> None:
        solver.zero_grad()
        loss.backward()
        solver.step()

    return lambda: F.cross_entropy(net(x), y), update


def conv_block() -> Case:
    """(x.f + 1)^2 on 128x64x16x16 with 64 3x3 filters, same padding, 2x2 max pooling, batch normalisation; both gradients."""
    x, f = (t.contiguous(memory_format=torch.channels_last).requires_grad_() for t in (torch.randn(128, 64, 16, 16), torch.randn(64, 64, 3, 3) / 24))
    weight = torch.rand(128, 64, 8, 8)

    def loss() -> Tensor:
        pooled = F.max_pool2d((F.conv2d(x, f, padding=1) + 1) ** 2, 2)
        return (F.batch_norm(pooled, None, None, training=True) * weight).sum()

    return step(loss, x, f)


def solve() -> Case:
    """Kernel ridge on 4096 rows of 32 and one target: the Gram matrix, its inverse by Cholesky, and the leave-one-out residuals."""
    x, y = torch.rand(4096, 32), torch.rand(4096)

    def residuals() -> Tensor:
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gaussian(x, x, 1.0) + 0.1 * torch.eye(4096)))
        return inverse @ y / inverse.diagonal()

    return forward_only(residuals)


CASES: dict[str, Callable[[], Case]] = {
    "matmul": matmul,
    "gram-784": lambda: gram(784),
    "gram-16": lambda: gram(16),
    "expand-784": lambda: expand(784),
    "expand-16": lambda: expand(16),
    "rff": rff,
    "alignment": alignment,
    "poly-conv": poly_conv,
    "rff-conv": rff_conv,
    "lenet": lenet,
    "stock-convnet": stock_convnet,
    "conv-block": conv_block,
    "solve": solve,
}


def best_ms(forward: Callable[[], Tensor], rest: Callable[[Tensor], None]) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        rest(forward())
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def main(args: list[str]) -> None:
    for name in [a for a in args if a != "--eager"] or CASES:
        forward, rest = CASES[name]()
        modes = {"eager": best_ms(forward, rest)}
        if "--eager" not in args:
            torch.compiler.reset()
            modes["compiled"] = best_ms(torch.compile(forward), rest)
        mode = min(modes, key=modes.__getitem__)
        print(f"{name}\t{modes[mode]:.2f}\t{mode}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
