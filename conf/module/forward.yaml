name: forward
_target_: plc_lightning.methods.forward.ForwardCorrection
warmup_epochs: ${share_of_epochs:${recipe.warmup_share}}
quantile: 0.97  # of the anchor rows
transition: null  # the matrix of noise, if it is known: [[0.8,0.2],[0,1]]
