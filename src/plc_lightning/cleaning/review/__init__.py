"""The review page."""

from plc_lightning.cleaning.review.page import make_thumbnails, write_review

__all__ = ["make_thumbnails", "write_review"]
