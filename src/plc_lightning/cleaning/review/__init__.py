"""The review page. Nothing here imports torch."""

from plc_lightning.cleaning.review.content import rows_by_need
from plc_lightning.cleaning.review.page import write_review
from plc_lightning.cleaning.review.thumbnails import make_thumbnails

__all__ = ["make_thumbnails", "rows_by_need", "write_review"]
