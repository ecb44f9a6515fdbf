"""Renders examples.toml into the prompt library that ships with the package."""

import shutil

from keyplan.benchmarks.language.instructions import read_data
from keyplan.benchmarks.language.tabletops import lay_table
from keyplan.core.errors import PlanError
from keyplan.perception.labelling import labelled_picture
from keyplan.planners.language.description import describe
from keyplan.planners.language.parser import parse
from keyplan.planners.language.statements import SpecificationError
from keyplan.prompt_library.library import SHIPPED, Example, write_example

FIRST_SEED = 500


def make_examples() -> None:
    shutil.rmtree(SHIPPED, ignore_errors=True)
    for seed, (name, entry) in enumerate(read_data("examples").items(), FIRST_SEED):
        table = lay_table(entry["objects"], seed)
        scene = table.true_scene()
        try:
            parse(entry["specification"], scene)
        except SpecificationError:
            raise
        except PlanError as declined:
            print(f"{name} declines its task: {declined.code}")
        example = Example(instruction=entry["instruction"], scene=describe(scene), specification=entry["specification"])
        write_example(SHIPPED / name, example, labelled_picture(table.frame(), scene))


if __name__ == "__main__":
    make_examples()
