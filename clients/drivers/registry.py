"""Finding a driver by its name in the settings, or by a user's own import path."""

import inspect
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from keyplan.core.errors import InputError
from keyplan.core.validation import explain

Made = TypeVar("Made")
CODE = "invalid_settings"
DRIVERS = {
    "camera": {
        "realsense": "keyplan.clients.drivers.realsense:RealSense",
        "webcam": "keyplan.clients.drivers.webcam:Webcam",
    },
    "arm": {
        "xarm": "keyplan.clients.drivers.xarm:XArm",
        "ur": "keyplan.clients.drivers.universal:UniversalRobot",
    },
    "rig": {"simulator": "keyplan.simulation.robot:simulated_rig"},
}


def make(kind: type[Made], section: str, driver: str, options: Mapping[str, Any], folder: Path) -> Made:
    """Calls the driver with its section's other keys. A user's module may lie in `folder`, beside the settings."""
    factory = _find(section, driver, folder)
    try:
        inspect.signature(factory).bind(**options)
    except TypeError as error:
        takes = ", ".join(inspect.signature(factory).parameters) or "nothing"
        raise InputError(CODE, f"[{section}] does not suit {driver}: {error}. That driver takes: {takes}.") from None
    try:
        made = factory(**options)
    except ValidationError as error:
        raise InputError(CODE, f"[{section}] is not valid: {explain(error.errors())}.") from None
    if not isinstance(made, kind):
        raise InputError(CODE, f"The driver {driver} must give a keyplan.clients.hardware.{kind.__name__}.")
    return made


def _find(section: str, driver: str, folder: Path) -> Any:
    known = DRIVERS[section]
    path = known.get(driver.lower(), driver)
    if ":" not in path:
        raise InputError(CODE, f'[{section}] driver must be {", ".join(known)}, or your own as "module:Class".')
    if path == driver and str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        if path != driver:
            detail = f'The {driver} cannot be imported ({error}). Install "keyplan[server]" with pip.'
            raise InputError("missing_extra", detail) from None
        remedy = "Install its module, or put it beside the settings file"
        raise InputError(CODE, f"The driver {driver} cannot be imported ({error}). {remedy}.") from None
