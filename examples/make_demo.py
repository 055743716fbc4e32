"""Writes demo.pt2, the model that `make demo` rewrites."""

from pathlib import Path

import torch
from torch import Tensor, nn


class Ranker(nn.Module):
    """Takes its inputs apart feature by feature, only to put most of them together again."""

    def __init__(self) -> None:
        super().__init__()
        self.user_tower = nn.Linear(48, 8)
        self.item_tower = nn.Linear(32, 8)

    def forward(self, embeddings: Tensor, history: Tensor) -> Tensor:
        features = embeddings.split(16, dim=1)
        user = self.user_tower(torch.cat(features[:3], dim=1))
        item = self.item_tower(torch.cat(features[3:], dim=1))
        events = history.unbind(1)
        recent = torch.stack(events[1:], dim=1).mean(1)
        return (user + recent) * item


def main() -> None:
    torch.manual_seed(0)
    program = torch.export.export(Ranker(), (torch.randn(4, 80), torch.randn(4, 5, 8)))
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # It holds the paths of the exporting machine.
    torch.export.save(program, Path(__file__).with_name("demo.pt2"))


if __name__ == "__main__":
    main()
