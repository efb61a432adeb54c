# @package recipe
batch_size: 128
lr: 0.01
