# @package recipe
# The number of rows and the model's width set these.
epochs: auto
batch_size: auto
lr: auto
weight_decay: 0.01
lr_rise: 0.1
# A pretrained network soon memorises wrong labels, so correction starts early.
warmup_share: 0.2
window: 1
