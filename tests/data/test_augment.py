import torch
import torch.nn.functional as F

from plc_lightning.data.augment import BatchTransform

IMAGE = torch.arange(1, 49, dtype=torch.uint8).view(3, 4, 4)


def test_each_image_gets_its_own_crop_and_flip_and_all_occur():
    transform = BatchTransform((0, 0, 0), (1 / 255,) * 3, 4, padding=1, flip=True)
    batch = transform(IMAGE.expand(400, -1, -1, -1), torch.Generator().manual_seed(0))
    crops = [
        F.pad(IMAGE, [1] * 4)[:, top : top + 4, left : left + 4] for top in range(3) for left in range(3)
    ]
    expected = {tuple(each.flatten().tolist()) for crop in crops for each in (crop, crop.flip(2))}
    assert set(map(tuple, batch.round().flatten(1).tolist())) == expected


def test_without_a_generator_the_centre_is_normalised():
    transform = BatchTransform((0.1, 0.2, 0.3), (0.5, 0.25, 1), 2, flip=True)
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (transform.mean, transform.std))
    torch.testing.assert_close(transform(IMAGE[None])[0], (IMAGE[:, 1:3, 1:3] / 255 - mean) / std)
