# @package recipe
epochs: 100
batch_size: 128
lr: 0.01
lr_rise: 0.05
warmup_share: 0.4
window: 10
