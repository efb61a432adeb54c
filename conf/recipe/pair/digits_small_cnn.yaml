# @package recipe
batch_size: 64
lr: 0.02
weight_decay: 0.02
warmup_share: 0.15
