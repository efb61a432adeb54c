# @package recipe
epochs: 60
batch_size: 128
lr: 0.02
lr_rise: 0.05
warmup_share: 0.3
