"""Images as the authors of PLC prepare those of Clothing1M."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from plc_lightning.data.images import ImageFiles, open_image


class SquashedImages(ImageFiles):
    """Item i is uint8 (3, size, size): the centre of file i, once squashed to a square 8/7 that size.

    For a size of 224 the square is 256 × 256, whatever the picture's own proportions.
    """

    def __getitem__(self, index: int) -> Tensor:
        side = self.size * 8 // 7
        square = open_image(self.path(index)).resize((side, side), Image.Resampling.BICUBIC)
        centre = slice((side - self.size) // 2, (side + self.size) // 2)
        return torch.from_numpy(np.array(square)[centre, centre]).permute(2, 0, 1).contiguous()
