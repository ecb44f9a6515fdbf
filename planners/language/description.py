"""A scene in words, with its scale and sizes, in the goal language's frame."""

import numpy as np

from keyplan.core.scene import Scene
from keyplan.planners.language.table import Item, Table, name, vector


def describe(scene: Scene) -> str:
    table = Table(scene)
    guessed = "" if scene.view.metric else " The scale is estimated."
    lines = [f"Workspace: from C + {vector(table.low, 0)} to C + {vector(table.high, 0)}.{guessed} Positions from C:"]
    for item in table.items:
        own = (point for point in scene.keypoints if point.object == item.id)
        points = "".join(f"; {point.label} {vector(table.locate(point.position))}" for point in own)
        covered = "" if item.thing.visible else ", now covered"
        lines.append(f"{item.id}: {name(item.thing)} at {vector(item.centre)}, {_size(item, table)}{covered}{points}")
    return "\n".join(lines)


def _size(item: Item, table: Table) -> str:
    width, height = np.ptp(item.points, axis=0)
    if item.kind == "rope":
        return f"{item.size:.0f} cm long, from {vector(item.points[0])} to {vector(item.points[-1])}"
    if item.kind == "granular":
        return (
            f"about {len(item.points)} grains of {2000 * item.thing.radius:.0f} mm over {width:.0f} x {height:.0f} cm"
        )
    if item.kind == "t_block":
        bar = np.linalg.norm(item.points[4] - item.points[5])
        return f"{bar:.0f} cm wide, turned {round(item.stem_degrees + 270) % 360 - 180} degrees from upright"
    if item.kind == "cube":
        length, breadth = item.extent
        slant = f", lying at {item.axis_degrees:.0f} degrees" if length > 1.25 * breadth else ""
        return f"{length:.1f} x {breadth:.1f} cm{slant}"
    if item.thing.interior is not None:
        width, height = np.ptp(table.locate(item.thing.interior), axis=0)
    return f"{width:.0f} cm wide and {height:.0f} cm high{'' if item.thing.interior is None else ' inside'}"
