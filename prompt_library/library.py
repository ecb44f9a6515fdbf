"""The examples that a VLM is shown: one folder each, shipped with the package or kept in the data folder."""

import hashlib
import io
import re
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from pydantic import BaseModel, ValidationError

from keyplan.core.errors import InputError, KeyplanError

SHIPPED = Path(__file__).parent / "examples"
TEXT, PICTURE = "example.json", "picture.jpg"
PICTURE_SIDE = 512
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class Example(BaseModel):
    """`scene` lists the objects and keypoints in the words that the VLM is given."""

    name: str = ""
    instruction: str
    scene: str
    specification: str
    shipped: bool = False


def jpeg(picture: Image.Image, side: int, quality: int) -> bytes:
    small, data = picture.convert("RGB"), io.BytesIO()
    small.thumbnail((side, side), Image.Resampling.LANCZOS)
    small.save(data, "JPEG", quality=quality, optimize=True)
    return data.getvalue()


def write_example(folder: Path, example: Example, picture: Image.Image) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / TEXT).write_text(example.model_dump_json(indent=2, exclude={"name", "shipped"}) + "\n", "utf-8")
    (folder / PICTURE).write_bytes(jpeg(picture, PICTURE_SIDE, quality=70))


class Library:
    """Reads the folders on every call, so that processes which share a data folder see each other's changes."""

    def __init__(self, data_dir: Path) -> None:
        self._own = data_dir / "examples"

    def _folders(self) -> dict[str, Path]:
        found = (text.parent for root in (self._own, SHIPPED) for text in sorted(root.glob(f"*/{TEXT}")))
        return {folder.name: folder for folder in found if not folder.name.startswith(".")}

    def _folder(self, name: str) -> Path:
        if folder := self._folders().get(name):
            return folder
        raise InputError("not_found", "There is no example of that name; `keyplan examples list` shows them.", 404)

    def examples(self) -> list[Example]:
        """The user's own first."""
        return [_read(folder) for folder in self._folders().values()]

    def get(self, name: str) -> Example:
        return _read(self._folder(name))

    def picture(self, name: str) -> bytes:
        """The labelled picture, as JPEG."""
        return (self._folder(name) / PICTURE).read_bytes()

    def add(self, example: Example, picture: Image.Image) -> Example:
        """Without a name it gets one from its content, so that adding it twice keeps one copy."""
        digest = hashlib.sha256(example.model_dump_json().encode()).hexdigest()[:6]
        name = example.name or "-".join([*re.findall("[a-z0-9]{1,10}", example.instruction.lower())[:5], digest])
        if not _NAME.fullmatch(name):
            raise InputError("invalid_name", "An example's name is 1 to 64 lower-case letters, digits, - and _.")
        taken = InputError("name_taken", f"There is already an example named {name}; choose another name.", 409)
        if name in self._folders():
            if example.name:
                raise taken
            return self.get(name)
        self._own.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._own, prefix=".") as drafts:
            write_example(Path(drafts) / name, example, picture)
            try:
                (Path(drafts) / name).rename(self._own / name)
            except OSError:
                raise taken from None
        return self.get(name)

    def remove(self, name: str) -> None:
        folder = self._folder(name)
        if folder.parent == SHIPPED:
            raise InputError("example_shipped", f"{name} ships with keyplan; only added examples can be removed.", 409)
        with tempfile.TemporaryDirectory(dir=self._own, prefix=".") as bin_:
            shutil.move(folder, bin_)


def _read(folder: Path) -> Example:
    try:
        example = Example.model_validate_json((folder / TEXT).read_text("utf-8-sig"))
    except (ValidationError, UnicodeDecodeError):
        raise KeyplanError(
            "example_unreadable",
            f"{TEXT} of the example {folder.name} must be JSON with instruction, scene and specification. "
            f"Mend it, or run `keyplan examples remove {folder.name}`.",
        ) from None
    return example.model_copy(update={"name": folder.name, "shipped": folder.parent == SHIPPED})
