import io

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from keyplan.cli import examples as command
from keyplan.core.errors import InputError, KeyplanError
from keyplan.perception.clip import load_clip
from keyplan.perception.labelling import labelled_picture
from keyplan.planners.language.examples import add_example
from keyplan.planners.language.parser import NAMES
from keyplan.prompt_library.library import Example, Library
from keyplan.prompt_library.retrieval import Retriever
from keyplan.simulation.tasks import TASKS


def test_the_shipped_examples_show_every_material_and_form(tmp_path):
    examples = Library(tmp_path).examples()
    written = "\n".join(example.scene + example.specification for example in examples)
    assert len(examples) >= 24 and all(example.shipped for example in examples)
    for part in (*(f"{name}(" for name in NAMES), " = p", "Done.", " rope ", " pile ", " T block ", " cube "):
        assert part in written
    assert not {task.instruction for task in TASKS.values()} & {example.instruction for example in examples}


def test_clip_retrieves_an_example_of_the_same_material_and_a_new_example_at_once(tmp_path, seen):
    retriever = Retriever(Library(tmp_path), load_clip, tmp_path / "cache")
    for name, instruction, material in (
        ("rope", "Bend the rope into a V.", " rope "),
        ("beans", "Sweep the beans into the square.", " pile "),
    ):
        found = retriever.top(labelled_picture(*seen(name)), instruction, 3)
        assert any(material in example.scene for example, _ in found)
    added = add_example(tmp_path, *seen("three"), "Park the yellow one on the X.", "move(o1, to=o4)")
    best, picture = retriever.top(labelled_picture(*seen("three")), "Park the green one on the X.", 1)[0]
    assert best == added and max(Image.open(io.BytesIO(picture)).size) == 512


class Compass:
    """A picture is its brightness and a text its first letter, each as an angle, so that scores can be worked out."""

    calls = 0

    def images(self, pictures):
        self.calls += 1
        return self._unit(pictures[0][..., 0].mean())

    def texts(self, texts):
        return self._unit({"@": 0, "#": 90}.get(texts[0][0], 180))

    def _unit(self, degrees):
        return np.array([[np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]])


def test_the_score_is_image_plus_six_tenths_of_text_and_embeddings_are_cached(tmp_path):
    library, encoder = Library(tmp_path), Compass()
    for name, grey, text in (("image-only", 0, "#"), ("text-and-half", 60, "@"), ("text-and-third", 72, "@")):
        library.add(Example(name=name, instruction=text, scene="", specification="Done."), Image.new("L", (8, 8), grey))

    def ranking():
        retriever = Retriever(library, lambda: encoder, tmp_path / "cache")
        return [example.name for example, _ in retriever.top(Image.new("RGB", (8, 8)), "@", 3)]

    assert ranking() == ["text-and-half", "image-only", "text-and-third"]
    encoder.calls = 0
    assert ranking() and encoder.calls == 1


def test_examples_are_added_listed_and_removed(tmp_path, seen):
    first = add_example(tmp_path, *seen("three"), "Move it, <b>now</b>", "move(o1, to=o4)")
    assert add_example(tmp_path, *seen("three"), "Move it, <b>now</b>", "move(o1, to=o4)") == first
    listed = CliRunner().invoke(command.app, ["list", "--data-dir", str(tmp_path)]).output.splitlines()
    assert listed[0].split(maxsplit=2) == [first.name, "added", "Move it, <b>now</b>"] and "shipped" in listed[1]
    assert CliRunner().invoke(command.app, ["remove", first.name, "--data-dir", str(tmp_path)]).exit_code == 0
    assert not list((tmp_path / "examples").iterdir())


def test_bad_changes_are_refused(tmp_path, seen):
    library = Library(tmp_path)
    shipped = library.examples()[0].name
    changes = [
        (422, lambda: add_example(tmp_path, *seen("three"), "Move it", "move(o9, to=o4)")),
        (422, lambda: add_example(tmp_path, *seen("three"), "Move it", "Done.", "../up")),
        (409, lambda: add_example(tmp_path, *seen("three"), "Move it", "Done.", shipped)),
        (409, lambda: library.remove(shipped)),
        (404, lambda: library.remove("..")),
    ]
    for status, change in changes:
        with pytest.raises(InputError) as refusal:
            change()
        assert refusal.value.status == status


def test_a_broken_example_is_named_and_can_be_removed(tmp_path, seen):
    add_example(tmp_path, *seen("three"), "Move it", "Done.", "mine")
    (tmp_path / "examples/mine/example.json").write_text("{")
    with pytest.raises(KeyplanError, match="examples remove mine"):
        Library(tmp_path).examples()
    Library(tmp_path).remove("mine")
    assert all(example.shipped for example in Library(tmp_path).examples())
