"""The encoders that serve when the user names none. docs/encoders.md has the measurements behind them."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

log = logging.getLogger(__name__)

DEFAULT_IMAGE_ENCODER = "facebook/dinov2-small"
#: Better, but on a CPU several times as slow. One gets it for up to so many images.
LARGER_IMAGE_ENCODER, FEW_IMAGES = "facebook/dinov2-base", 250
DEFAULT_TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
#: The first knows topics and class names better, and the second tone and the form of a sentence.
ENGLISH_TEXT_ENCODERS = f"{DEFAULT_TEXT_ENCODER}+intfloat/e5-small-v2"
NGRAM_ENCODER = "char-ngrams"
#: The model knows some 50 languages. Character n-grams serve for the others.
MULTILINGUAL_TEXT_ENCODER = f"sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2+{NGRAM_ENCODER}"
#: Those that 8-bit products were measured not to harm. They cost DINOv2-base 15 points of accuracy.
EIGHT_BIT_ENCODERS = {
    DEFAULT_IMAGE_ENCODER,
    *ENGLISH_TEXT_ENCODERS.split("+"),
    MULTILINGUAL_TEXT_ENCODER.partition("+")[0],
}

SAMPLE_TEXTS = 500
#: Common in English, and rare in other languages: so not "a", "in", "to", "is", "of" or "was".
ENGLISH_WORDS = frozenset(
    "the and that this with you your what which who how when where why have has it its not but from "  # noqa: SIM905
    "they she his my would can does did were are be been about there very for".split()
)
#: English prose has about 0.2, and headlines about 0.05.
MIN_ENGLISH_SHARE = 0.03


def default_image_encoder(images: int, on_cpu: bool) -> str:
    return DEFAULT_IMAGE_ENCODER if on_cpu and images > FEW_IMAGES else LARGER_IMAGE_ENCODER


def side_by_side(encoder: str | Path) -> list[str]:
    """The text encoders that one name joins. N-grams count as part of the model before them.

    >>> side_by_side("org/one+org/other+char-ngrams")
    ['org/one', 'org/other+char-ngrams']
    """
    name = str(encoder)
    is_folder = Path(name.removesuffix(f"+{NGRAM_ENCODER}")).expanduser().is_dir()
    return [name] if is_folder else re.split(rf"\+(?!{NGRAM_ENCODER})", name)


def default_text_encoder(texts: Sequence[str], option: str = "--encoder") -> str:
    """The English encoders, unless the texts are plainly not English prose."""
    sample = [text[:300] for text in texts[:: len(texts) // SAMPLE_TEXTS + 1] if text.strip()]
    words = re.findall(r"[^\W\d_]+", " ".join(sample).lower())
    letters = "".join(words)
    foreign_letters = sum(not letter.isascii() for letter in letters) > 0.01 * len(letters)
    english = sum(word in ENGLISH_WORDS for word in words) >= MIN_ENGLISH_SHARE * len(words)
    # Product names and keywords have none of the small words, in any language.
    keywords = len(words) < 5 * len(sample)
    if not foreign_letters and (english or keywords):
        return ENGLISH_TEXT_ENCODERS
    log.info(
        "The text does not look like English prose, so a multilingual encoder and character n-grams are "
        f"used. To choose another, give {option}."
    )
    return MULTILINGUAL_TEXT_ENCODER
