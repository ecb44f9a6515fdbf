"""What travels over HTTP for a hand grasp, beside what every plan has."""

from typing import Literal

from pydantic import BaseModel, Field

from keyplan.core.setup import Strict


class Hand(Strict):
    """The Shadow Hand, from the palm on."""

    kind: Literal["shadow_hand"] = "shadow_hand"


class Contact(BaseModel):
    link: str = Field(description="The hand's link that touches, such as thdistal.")
    position: tuple[float, float, float] = Field(description="Metres, in the shape's frame.")
