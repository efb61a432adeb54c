name: coteaching_plus
_target_: plc_lightning.methods.coteaching_plus.CoTeachingPlus
forget_rate: ${nominal_noise_rate:}  # what the noise config says, else 0.2
ramp_epochs: ${share_of_epochs:0.056}  # 10 of 180
agreement_epochs: ${share_of_epochs:${recipe.agreement_share}}  # 20 of 180
# Two traits of the authors' code, which the paper's recipes switch on.
double_softmax: ${oc.select:recipe.coteaching_double_softmax,null}
adam_lr: ${oc.select:recipe.coteaching_adam_lr,null}  # such as 1e-3: Adam in place of the optim group
