name: plc
_target_: plc_lightning.training.correction.LabelCorrection
warmup_epochs: ${share_of_epochs:${recipe.warmup_share}}
rule: ratio  # or margin, binary
delta: ${recipe.delta}
delta_step: ${recipe.delta_step}
delta_limit: null  # 0.9; for the binary rule, 0.45
loosen: quiet  # or schedule: after every round
quiet_fraction: 0.001
window: ${recipe.window}
window_top_k: auto  # bounds the window's memory
predictions: train  # or separate: a second pass, without augmentation
safe: ${recipe.safe}  # wait until the network is ready, and hold back implausible changes
