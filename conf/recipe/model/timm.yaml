# @package recipe
epochs: 10
batch_size: 32
lr: 2e-4
weight_decay: 0.01
lr_rise: 0.1
# A pretrained network soon memorises wrong labels, so correction starts early.
warmup_share: 0.2
window: 2
