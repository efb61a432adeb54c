name: coteaching
_target_: plc_lightning.methods.coteaching.CoTeaching
forget_rate: ${nominal_noise_rate:}  # what the noise config says, else 0.2
ramp_epochs: ${share_of_epochs:0.05}  # 10 of 200
adam_lr: null  # such as 1e-3: the authors' Adam in place of the optim group
