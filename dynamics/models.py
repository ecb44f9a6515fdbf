"""A material's model, which is the sweep's constants and a network, and the file that holds it."""

import json
from dataclasses import dataclass
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save_file
from torch import nn

from keyplan.dynamics.bodies import Physics
from keyplan.dynamics.materials import MATERIALS, Material

SHIPPED = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Model:
    material: Material
    physics: Physics
    network: nn.Module

    def save(self, folder: Path) -> Path:
        """Write `KIND.safetensors`, whole or not at all."""
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{self.material.kind}.safetensors"
        partial = path.with_suffix(".partial")
        save_file(self.network.state_dict(), partial, {"physics": json.dumps(self.physics._asdict())})
        return partial.replace(path)


Models = dict[str, Model]


def load_model(path: Path) -> Model:
    material = MATERIALS[path.stem]
    network = material.network()
    with safe_open(path, "pt") as file:
        network.load_state_dict({name: file.get_tensor(name) for name in list(file.keys())})
        return Model(material, Physics(**json.loads(file.metadata()["physics"])), network.eval())


def load_models(folder: Path = SHIPPED) -> Models:
    return {path.stem: load_model(path) for path in sorted(folder.glob("*.safetensors"))}
