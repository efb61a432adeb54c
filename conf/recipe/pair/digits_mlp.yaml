# @package recipe
epochs: 40
lr: 0.05
weight_decay: 0.02
warmup_share: 0.2
