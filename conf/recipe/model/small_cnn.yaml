# @package recipe
batch_size: 128
lr: 0.1
lr_rise: 0.15
# A network that still underfits would write its own errors into the labels.
warmup_share: 0.6
window: 3
