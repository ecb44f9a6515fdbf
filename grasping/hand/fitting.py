"""Gradient descent that resumes from its checkpoint."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from keyplan.perception.models import device

RATE, WARM_UP, CHECKPOINT_STEPS = 2e-3, 150, 500
Report = Callable[[str], None]


def fit(model: nn.Module, loss: Callable[[], Tensor], steps: int, checkpoint: Path, report: Report) -> None:
    """`loss` draws its own batch, on the device."""
    on_gpu, rate, total = device().type == "cuda", torch.zeros((), device=device()), torch.zeros((), device=device())
    optimiser = torch.optim.AdamW(
        model.parameters(), rate, (0.9, 0.98), weight_decay=0.03, fused=True, capturable=on_gpu
    )
    done = 0
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint, device())
        model.load_state_dict(weights)
        optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
        optimiser.param_groups[0]["lr"] = rate
    torch.manual_seed(done)

    def descend() -> None:
        optimiser.zero_grad()
        value = loss()
        torch.autograd.backward(value)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        total.add_(value.detach())

    advance = _recorded(descend) if on_gpu else descend
    total.zero_()
    for step in range(done + 1, steps + 1):
        rate.fill_(RATE * min(step / WARM_UP, 1, 2 * (1 - step / steps) + 0.005))
        advance()
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            torch.save((step, model.state_dict(), optimiser.state_dict()["state"]), checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            report(f"{type(model).__name__.lower()}: step {step} of {steps}, loss {total.item() / (step - done):.4f}")
            done = step
            total.zero_()
    model.eval().requires_grad_(False)


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """As a CUDA graph: a step of such small networks is otherwise nearly all the launching of kernels."""
    graph, aside = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
    aside.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(aside):
        step()
        step()
    torch.cuda.current_stream().wait_stream(aside)
    with torch.cuda.graph(graph):
        step()
    return graph.replay
