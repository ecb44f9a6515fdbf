"""The nouns of the goal language: numbers, places, objects and regions. Syntax is read, and nothing is evaluated."""

import ast
from collections.abc import Sequence

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.scene import Scene
from keyplan.planners.goal import Box, Circle, Ids, Place, Region
from keyplan.planners.language.statements import SpecificationError

CM = 0.01
EDGE_SLACK_M = 0.03


def number(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool) and abs(value) < 1e6:
            return float(value)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=ast.Constant() as operand):
            return -number(operand) if isinstance(sign, ast.USub) else number(operand)
    raise SpecificationError("write plain numbers of a sensible size, with no arithmetic, names or calls")


def arguments(call: ast.Call, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, ast.expr]:
    """A call's arguments by name, whether they were given by position or by keyword."""
    names = [*required, *optional]
    given = dict(zip(names, call.args, strict=False)) | {word.arg or "": word.value for word in call.keywords}
    if len(given) != len(call.args) + len(call.keywords) or not set(required) <= set(given) <= set(names):
        raise SpecificationError(f"its arguments are {', '.join([*required, *(f'optionally {n}' for n in optional)])}")
    return {name: node for name, node in given.items() if not (name in optional and word(node) == "None")}


def word(node: ast.expr) -> str:
    """A bare or quoted name; empty for anything else."""
    match node:
        case ast.Name(id=name) | ast.Constant(value=str() as name):
            return name
        case ast.Constant(value=None):
            return "None"
    return ""


def elements(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.List | ast.Tuple) else [node]


class Terms:
    """Reads terms against one scene. `moved` holds the objects that earlier stages have taken from their places."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.owners = {point.label: point.object for point in scene.keypoints} | {o.id: o.id for o in scene.objects}
        self.positions = {point.label: point.position for point in scene.keypoints} | {"C": scene.view.centre}
        self.positions |= {thing.id: thing.position for thing in scene.objects}
        self.moved: set[str] = set()
        self._axes = scene.view.axes

    def object(self, node: ast.expr) -> str:
        """The object that an id names, or that a keypoint lies on."""
        name = word(node)
        if name not in self.owners:
            objects = ", ".join(thing.id for thing in self.scene.objects) or "none"
            points = ", ".join(point.label for point in self.scene.keypoints) or "none"
            raise SpecificationError(
                f"{name[:40] or 'that'} is not in the scene (objects: {objects}; points: {points})"
            )
        return self.owners[name]

    def objects(self, node: ast.expr) -> Ids:
        if not elements(node):
            raise SpecificationError("the list of objects is empty")
        return tuple(dict.fromkeys(self.object(element) for element in elements(node)))

    def movables(self, node: ast.expr) -> Ids:
        ids = self.objects(node)
        for thing in map(self.scene.__getitem__, ids):
            if not thing.movable:
                what = "a flat mark" if thing.kind == "mark" else "a fixed obstacle"
                raise SpecificationError(f"{thing.id} is {what} and cannot be pushed; it can only be a reference")
        return ids

    def shift(self, node: ast.expr) -> Floats:
        """`[dx, dy]` or `[dx, dy, 0]`, in centimetres as pictured, as metres in the world."""
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("np.array", "numpy.array") and len(node.args) == 1:
            node = node.args[0]
        if len(elements(node)) not in (2, 3):
            raise SpecificationError("a place is a label or C, plus or minus [dx, dy] in plain numbers")
        dx, dy, *dz = map(number, elements(node))
        if any(dz):
            raise SpecificationError("dz must be 0, since pushing cannot lift anything")
        shift: Floats = np.array([dx, dy]) * CM @ self._axes
        return shift

    def place(self, node: ast.expr) -> Place:
        """A label or `C`, with any offsets added or taken away. An offset alone starts from `C`."""
        offset = np.zeros(2)
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            if isinstance(node.op, ast.Add) and isinstance(node.left, ast.List) and word(node.right):
                node = ast.BinOp(node.right, node.op, node.left)
            offset += self.shift(node.right) * (1 if isinstance(node.op, ast.Add) else -1)
            node = node.left
        if not word(node):
            return self.on_table("C", offset + self.shift(node))
        if word(node) in ("C", "c"):
            return self.on_table("C", offset)
        self.object(node)
        return self.on_table(word(node), offset)

    def on_table(self, anchor: str, offset: Floats) -> Place:
        space = self.scene.view.workspace
        if self.owners.get(anchor) in self.moved:
            excess = np.abs(offset) - (space.high - space.low)
        else:
            target = self.positions[anchor] + offset
            excess = np.maximum(space.low - target, target - space.high)
        if offset.any() and excess.max() > EDGE_SLACK_M:
            raise SpecificationError(
                f"that place is {excess.max() / CM:.0f} cm outside the workspace (lengths are centimetres)",
                outside=True,
            )
        return Place(anchor=anchor, offset=(float(offset[0]), float(offset[1])))

    def region(self, node: ast.expr) -> Region:
        if isinstance(node, ast.Call) and word(node.func) == "circle":
            given = arguments(node, ["centre", "radius"])
            return Circle(centre=self.place(given["centre"]), radius=self._length(given["radius"]))
        if isinstance(node, ast.Call) and word(node.func) == "box":
            given = arguments(node, ["centre", "width", "height"])
            width, height = self._length(given["width"]), self._length(given["height"])
            return Box(centre=self.place(given["centre"]), width=width, height=height)
        return self.object(node)

    def _length(self, node: ast.expr) -> float:
        space = self.scene.view.workspace
        longest = 2 * float(np.linalg.norm(space.high - space.low))
        if not 0 < number(node) * CM <= longest:
            raise SpecificationError(f"a size must be between 0 and {longest / CM:.0f} centimetres")
        return number(node) * CM
