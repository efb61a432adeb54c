"""Every kind of input. An earlier one has the first claim on a column, and on the user's encoder."""

from typing import Annotated

from pydantic import Discriminator

from plc_lightning.data.media.image import ImageColumn
from plc_lightning.data.media.medium import Medium
from plc_lightning.data.media.text import TextColumn

KINDS: dict[str, type[Medium]] = {"image": ImageColumn, "text": TextColumn}
#: The type by which stored columns are read back.
AnyMedium = Annotated[ImageColumn | TextColumn, Discriminator("kind")]
