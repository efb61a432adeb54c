# Two views of each batch. A correction sees the predictions for the first.
name: weak_strong
_target_: plc_lightning.data.views.Views
views:
  - _target_: plc_lightning.data.views.crop_and_flip
  - _target_: plc_lightning.data.views.RandAugment
