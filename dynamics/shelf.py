"""Users' own models, kept as DATA_DIR/models/NAME/VERSION/KIND.safetensors. A version is never rewritten."""

import re
import tempfile
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from keyplan.core.errors import InputError
from keyplan.dynamics.models import SHIPPED, Model, Models, load_models

_load = lru_cache(maxsize=8)(load_models)


class Shelf:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "models"

    def versions(self, name: str) -> list[int]:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
            raise InputError("invalid_model", "A model's name is 1 to 64 letters, digits, '-' or '_'.")
        return sorted(int(path.name) for path in (self._folder / name).glob("*") if path.name.isdecimal())

    def resolve(self, reference: str) -> str:
        """NAME@VERSION, given that or a bare NAME for its latest version."""
        name, _, version = reference.partition("@")
        wanted = [number for number in self.versions(name) if version in ("", str(number))]
        if not wanted:
            known = ", ".join(sorted(f"{path.parent.name}@{path.name}" for path in self._folder.glob("*/[0-9]*")))
            raise InputError("unknown_model", f"There is no model {reference}. In the data folder: {known or 'none'}.")
        return f"{name}@{wanted[-1]}"

    def get(self, reference: str | None = None) -> Models:
        """The shipped models, with those of `reference` in their place."""
        own = _load(self._folder.joinpath(*self.resolve(reference).split("@"))) if reference else {}
        return _load(SHIPPED) | own

    def add(self, name: str, models: Iterable[Model]) -> str:
        """Store a new version: these models, and the last version's for other materials."""
        last = max(self.versions(name), default=0)
        kept = load_models(self._folder / name / str(last)) | {model.material.kind: model for model in models}
        (self._folder / name).mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix="draft-", dir=self._folder / name))
        for model in kept.values():
            model.save(draft)
        draft.rename(self._folder / name / str(last + 1))
        return f"{name}@{last + 1}"
