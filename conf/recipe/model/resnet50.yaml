# @package recipe
epochs: 15
batch_size: 32
lr: 0.002
lr_rise: 0.05
window: 4
