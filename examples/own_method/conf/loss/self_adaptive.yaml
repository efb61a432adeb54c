name: self_adaptive
_target_: self_adaptive.SelfAdaptiveLoss
warmup_epochs: ${share_of_epochs:0.2}
momentum: 0.9
