# The paper's values for CIFAR-10, with its epochs as shares of the run. The warm-up is as long as PLC's.
name: promix
_target_: plc_lightning.methods.promix.ProMix
warmup_epochs: ${share_of_epochs:${recipe.warmup_share}}
selected_share: ${nominal_right_share:}  # by what the noise config says, else 0.8
threshold: 0.99
guessing_epoch: ${share_of_epochs:0.583}  # 350 of 600
ramp_epochs: ${share_of_epochs:0.083}  # 50 of 600
unlabelled_weight: 0.1
debias: 0.8
bias_epochs: ${share_of_epochs:0.083}
temperature: 0.5
alpha: 4.0
