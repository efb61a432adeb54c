# @package recipe
lr: ${pixels_else:0.002,0.02}
weight_decay: 0.01
warmup_share: 0.1
window: 3
