# @package recipe
batch_size: 128
lr: 0.01
# For plc_plus: a network that memorises needs the pull towards its earlier predictions.
soft_weight: 1
