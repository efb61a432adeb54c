# @package recipe
epochs: 20
batch_size: 64
lr: 0.005
warmup_share: 0.15
window: 3
