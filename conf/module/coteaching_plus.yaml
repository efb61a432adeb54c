name: coteaching_plus
_target_: plc_lightning.methods.coteaching.CoTeachingPlus
forget_rate: ${nominal_noise_rate:}  # what the noise config says, else 0.2
ramp_epochs: ${share_of_epochs:0.056}  # 10 of 180
agreement_epochs: ${share_of_epochs:${recipe.agreement_share}}  # 20 of 180
