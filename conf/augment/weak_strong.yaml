# Two views of each batch. A correction sees the predictions for the first.
name: weak_strong
_target_: plc_lightning.data.views.Views
views:
  - _target_: plc_lightning.data.views.weak_view
  - _target_: plc_lightning.data.views.strong_view
    num_ops: 2  # of RandAugment
    magnitude: 9
    group_size: 8  # so many images share one draw of operations
    masked_share: 0.2  # of features
