import pytest
import torch

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.views import AugmentedTransform, RandAugment, Unchanged, crop_and_flip
from plc_lightning.errors import InputError


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def images(channels=3):
    return torch.randint(256, (20, channels, 10, 10), generator=seeded(), dtype=torch.uint8)


def transform(channels=3):
    return BatchTransform((0.5,) * channels, (0.25,) * channels, 8, flip=True)


def test_views_differ_in_training_and_testing_gets_one_plain_view():
    augmented = AugmentedTransform(transform(), [transform().augment] * 2)
    first, second = augmented(images(), seeded())
    assert first.equal(transform()(images(), seeded())) and not first.equal(second)
    assert augmented(images()).equal(transform()(images()))


def test_none_is_the_centre_crop_and_equal_views_are_one_tensor():
    first, second = AugmentedTransform(transform(), [Unchanged()] * 2)(images(), seeded())
    assert first is second and first.equal(transform()(images()))


def test_crop_and_flip_takes_its_own_padding():
    white = torch.full((50, 3, 8, 8), 255, dtype=torch.uint8)
    black_rows = (crop_and_flip(transform(), padding=3)(white, seeded())[:, 0].amax(2) == 0).sum(1)
    assert set(black_rows.tolist()) == {0, 1, 2, 3}


@pytest.mark.parametrize("channels", [1, 3])
def test_randaugment_depends_on_its_generator_alone(channels):
    augment, pixels, state = RandAugment(transform(channels)), images(channels), torch.get_rng_state()
    first = augment(pixels, seeded())
    assert torch.get_rng_state().equal(state) and pixels.equal(images(channels))
    torch.rand(1)
    assert first.equal(augment(pixels, seeded())) and not first.equal(augment(pixels, seeded(1)))
    assert first.shape == (20, channels, 8, 8) and first.dtype == torch.uint8
    assert not first.equal(transform(channels).augment(pixels, seeded()))


@pytest.mark.parametrize("make", [crop_and_flip, RandAugment])
def test_features_are_refused(make):
    with pytest.raises(InputError, match="needs images"):
        make(None)
