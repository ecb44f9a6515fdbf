"""The goal language's one parser: text in, a `Goal` for one scene out."""

import ast
import math
from collections.abc import Callable, Sequence
from typing import cast, get_args

from keyplan.core.errors import PlanError
from keyplan.core.scene import Scene
from keyplan.planners.goal import (
    Along,
    Apart,
    Beside,
    Clause,
    Gather,
    Goal,
    Inside,
    Move,
    Nearest,
    Reach,
    Region,
    Side,
    Turn,
)
from keyplan.planners.language.statements import SpecificationError, find_statements
from keyplan.planners.language.table import in_view
from keyplan.planners.language.terms import Terms, arguments, elements, number, word
from keyplan.planners.stages import movers

MAX_STATEMENTS = 256


def _move(call: ast.Call, terms: Terms) -> list[Clause]:
    given = arguments(call, ["object"], ["to", "by"])
    ids = terms.movables(given["object"])
    if ("to" in given) == ("by" in given):
        raise SpecificationError("give either to=PLACE or by=[dx, dy]")
    if "by" in given:
        return [Move(object=one, to=terms.on_table(one, terms.shift(given["by"]))) for one in ids]
    place = terms.place(given["to"])
    if word(given["object"]).startswith("p"):
        return [Reach(keypoint=word(given["object"]), to=place)]
    return [Move(object=ids[0], to=place) if len(ids) == 1 else Gather(objects=ids, at=place)]


def _gather(call: ast.Call, terms: Terms) -> list[Clause]:
    given = arguments(call, ["objects"], ["at"])
    return [Gather(objects=terms.movables(given["objects"]), at=terms.place(given["at"]) if "at" in given else None)]


def _inside(call: ast.Call, terms: Terms) -> list[Clause]:
    given = arguments(call, ["objects", "region"])
    ids, region = terms.movables(given["objects"]), terms.region(given["region"])
    if word(call.func) == "outside":
        return [Inside(form="outside", objects=ids, region=region)]
    if isinstance(region, str) and terms.scene[region].kind not in ("mark", "rope"):
        raise SpecificationError(f"{region} is solid, so nothing can be pushed inside it; use beside")
    return [Inside(objects=ids, region=region)]


def _along(call: ast.Call, terms: Terms) -> list[Clause]:
    given = arguments(call, ["objects"], ["path"])
    path = tuple(terms.place(node) for node in elements(given["path"])) if "path" in given else ()
    if len(set(path)) == 1:
        raise SpecificationError("a path needs at least two different places")
    return [Along(objects=terms.movables(given["objects"]), path=path)]


def _straighten(call: ast.Call, terms: Terms) -> list[Clause]:
    ids = terms.movables(arguments(call, ["rope"])["rope"])
    if any(terms.scene[one].kind != "rope" for one in ids):
        raise SpecificationError("only a rope can be straightened; use along or turn")
    return [Along(objects=(one,)) for one in ids]


def _apart(call: ast.Call, terms: Terms) -> list[Clause]:
    groups = tuple(terms.movables(node) for node in (elements(call.args[0]) if len(call.args) == 1 else call.args))
    if call.keywords or len(groups) < 2 or len(set().union(*groups)) != sum(map(len, groups)):
        raise SpecificationError("give two or more lists of objects, with no object in two of them")
    return [Apart(groups=groups)]


def _nearest(call: ast.Call, terms: Terms) -> list[Clause]:
    given = arguments(call, ["objects", "marks"])
    marks = terms.objects(given["marks"])
    if any(terms.scene[mark].kind != "mark" for mark in marks):
        raise SpecificationError("the second list must hold only flat marks")
    return [Nearest(objects=terms.movables(given["objects"]), marks=marks)]


def _beside(call: ast.Call, terms: Terms) -> list[Clause]:
    given = arguments(call, ["objects", "other"], ["side"])
    ids, other = terms.movables(given["objects"]), terms.object(given["other"])
    side = word(given["side"]) if "side" in given else None
    if side not in (None, *get_args(Side)):
        raise SpecificationError(f"side is one of {', '.join(get_args(Side))}")
    if other in ids:
        raise SpecificationError(f"{other} cannot be beside itself")
    return [Beside(objects=ids, other=other, side=cast(Side | None, side))]


def _turn(call: ast.Call, terms: Terms) -> list[Clause]:
    given = arguments(call, ["object", "degrees"])
    ids, degrees = terms.movables(given["object"]), number(given["degrees"])
    if abs(degrees) >= 360 or any(terms.scene[one].kind == "granular" for one in ids):
        raise SpecificationError("a piece, a T or a rope can be turned, by less than 360 degrees")
    return [Turn(object=one, angle=math.radians(degrees)) for one in ids]


def _decline(call: ast.Call, terms: Terms) -> list[Clause]:
    reason = word(arguments(call, ["reason"])["reason"])[:300].rstrip(".")
    if word(call.func) == "missing":
        raise PlanError("object_not_found", f"Not in view: {reason}. {in_view(terms.scene)}")
    raise PlanError("not_understood", f"The instruction cannot be carried out by pushing: {reason}.")


FORMS: dict[str, Callable[[ast.Call, Terms], list[Clause]]] = {
    "move": _move,
    "gather": _gather,
    "inside": _inside,
    "outside": _inside,
    "along": _along,
    "straighten": _straighten,
    "apart": _apart,
    "nearest": _nearest,
    "beside": _beside,
    "turn": _turn,
    "missing": _decline,
    "impossible": _decline,
}
NAMES = (*FORMS, "avoid", "then")


def parse(text: str, scene: Scene) -> Goal:
    """Raises `SpecificationError`, quoting the fault, or a plain `PlanError` where the text declines the task."""
    statements = find_statements(text, NAMES)
    if len(statements) > MAX_STATEMENTS:
        raise SpecificationError(f"It has over {MAX_STATEMENTS} statements.")
    terms = Terms(scene)
    stages: list[list[Clause]] = [[]]
    avoid: list[Region] = []
    for source, statement in statements:
        try:
            _read(statement, terms, stages, avoid)
        except SpecificationError as fault:
            raise SpecificationError(f"`{source[:200]}`: {fault.detail}.", fault.code == "unreachable") from None
    goal = Goal(stages=tuple(tuple(stage) for stage in stages if stage), avoid=tuple(dict.fromkeys(avoid)))
    moved = {one for stage in goal.stages for one in movers(stage, scene)}
    if clash := sorted(moved.intersection(goal.avoid)):
        raise SpecificationError(f"{clash[0]} is both moved and avoided.")
    if statements and not goal.stages:
        raise SpecificationError("It gives no goal. If nothing is left to do, answer only `Done.`")
    return goal


def tidy(text: str) -> str:
    """A reply's statements alone, one a line."""
    return "\n".join(source for source, _ in find_statements(text, NAMES)) or "Done."


def parse_regions(regions: Sequence[str], scene: Scene) -> tuple[Region, ...]:
    """Regions that keyplan wrote itself, each as `avoid` would take it."""
    terms = Terms(scene)
    return tuple(terms.region(ast.parse(region, mode="eval").body) for region in regions)


def _read(statement: ast.stmt, terms: Terms, stages: list[list[Clause]], avoid: list[Region]) -> None:
    match statement:
        case ast.Assign(targets=[ast.Name() as target], value=value):
            (owner,), place = terms.movables(target), terms.place(value)
            clause = Move(object=owner, to=place) if target.id == owner else Reach(keypoint=target.id, to=place)
            _extend(stages[-1], [clause])
        case ast.Expr(value=ast.Call(func=ast.Name(id="then"), args=[], keywords=[])):
            terms.moved.update(movers(stages[-1], terms.scene))
            stages.append([])
        case ast.Expr(value=ast.Call(func=ast.Name(id="avoid"), args=[_, *_] as regions, keywords=[])):
            avoid.extend(terms.region(node) for region in regions for node in elements(region))
        case ast.Expr(value=ast.Call(func=ast.Name(id=name)) as call) if name in FORMS:
            _extend(stages[-1], FORMS[name](call, terms))
        case _:
            raise SpecificationError(f"write `pN = PLACE`, or a call of {', '.join(NAMES)}")


def _extend(stage: list[Clause], clauses: list[Clause]) -> None:
    """A repeated clause counts once; two places for one point are a fault."""
    for clause in clauses:
        if clause in stage:
            continue
        if isinstance(clause, Reach | Move):
            for earlier in stage:
                if isinstance(earlier, type(clause)) and earlier.model_copy(update={"to": clause.to}) == clause:
                    raise SpecificationError("it already has another target; put then() between the two")
        stage.append(clause)
