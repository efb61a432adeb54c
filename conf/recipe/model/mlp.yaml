# @package recipe
lr: ${pixels_else:0.01,0.02}
weight_decay: ${pixels_else:0.002,0.02}
warmup_share: ${pixels_else:0.5,0.2}
