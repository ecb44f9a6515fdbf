"""The networks. Each reads the graph of a whole swept push and says, for every node, how far off the sweep is."""

import warnings
from typing import Any

import torch
from torch import Tensor, nn

from keyplan.dynamics.graphs import EDGE_FEATURES, NEIGHBOURS, NODE_FEATURES, UNIT, Graphs

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # It uses the deprecated torch.jit.script.
    from torch_geometric.nn import MessagePassing, global_mean_pool


class Round(MessagePassing):  # type: ignore[misc]
    """h_i += MLP(h_i, mean over neighbours j of relu(A h_i + B h_j + e_ij), mean of h over i's object)."""

    def __init__(self, width: int) -> None:
        super().__init__(aggr=None)
        self.ends = nn.Linear(width, 2 * width, bias=False)
        self.edge = nn.Linear(EDGE_FEATURES, width)
        self.whole = nn.Linear(width, width)
        self.mix = nn.Linear(2 * width, width)
        self.out = nn.Linear(width, width)

    def forward(self, hidden: Tensor, edge_index: Tensor, edges: Tensor, group: Tensor, groups: int) -> Tensor:
        own, other = self.ends(hidden).chunk(2, dim=1)
        heard = self.propagate(edge_index, own=own, other=other.contiguous(), edges=edges)
        context = self.whole(global_mean_pool(hidden, group, groups)).index_select(0, group)
        updated: Tensor = hidden + self.out(torch.relu(self.mix(torch.cat([hidden, heard], dim=1)) + context))
        return updated

    def message(self, own: Tensor, other_j: Tensor, edges: Tensor) -> Tensor:
        heard: Tensor = (self.edge(edges) + other_j).unflatten(0, (-1, NEIGHBOURS)) + own[:, None]
        return heard.relu_()

    def aggregate(self, inputs: Tensor) -> Tensor:
        """Every node has the same number of edges, in order, so no scatter is needed."""
        return inputs.mean(dim=1)


class GraphNet(nn.Module):
    def __init__(self, width: int = 48, rounds: int = 3) -> None:
        super().__init__()
        self.encode = nn.Sequential(nn.Linear(NODE_FEATURES, width), nn.ReLU(), nn.Linear(width, width))
        self.rounds = nn.ModuleList(Round(width) for _ in range(rounds))
        self.decode = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2))

    def forward(self, nodes: Tensor, edge_index: Tensor, edges: Tensor, group: Tensor, groups: int) -> Tensor:
        hidden = self.encode(nodes)
        for layer in self.rounds:
            hidden = layer(hidden, edge_index, edges, group, groups)
        residual: Tensor = self.decode(hidden)
        return residual


class StateNet(nn.Module):
    """An MLP over all the corners of one block."""

    def __init__(self, corners: int = 8, width: int = 192) -> None:
        super().__init__()
        self.corners = corners
        self.layers = nn.Sequential(
            nn.Linear(corners * NODE_FEATURES, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, 2 * corners),
        )

    def forward(self, nodes: Tensor, edge_index: Tensor, edges: Tensor, group: Tensor, groups: int) -> Tensor:
        residual: Tensor = self.layers(nodes.view(-1, self.corners * NODE_FEATURES)).view(-1, 2)
        return residual


def moved_to(graphs: Graphs, device: str | torch.device) -> Graphs:
    """With tensors in place of arrays. Nothing that is on the device already is copied."""
    tensors: list[Any] = [torch.as_tensor(array, device=device) for array in graphs[:-1]]
    return Graphs._make([*tensors, graphs.groups])


def residuals(network: nn.Module, graphs: Graphs) -> Tensor:
    """(nodes, 2): metres to add to the sweep's outcome, in the tool's frame."""
    nodes, edge_index, edges, group, gate, _, groups = moved_to(graphs, next(network.parameters()).device)
    metres: Tensor = network(nodes, edge_index, edges, group, groups) * (gate[:, None] * (UNIT / 10))
    return metres
