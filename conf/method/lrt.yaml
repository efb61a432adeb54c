# The shares are those of a 180-epoch run: 30, 10 and 25 epochs.
name: lrt
_target_: plc_lightning.methods.lrt.LikelihoodRatioCorrection
warmup_epochs: ${share_of_epochs:0.167}
window: ${share_of_epochs:0.056}
bound: 1.2
bound_step: 0.02
retroactive_epoch: ${share_of_epochs:0.139}
retroactive_weight: 1.0
retroactive_target: ${oc.select:recipe.lrt_target,predictions}  # or label, as in the authors' code
retroactive_refresh: ${oc.select:recipe.lrt_refresh,null}  # save the target again, so many epochs later
safe: ${recipe.safe}  # wait until the network is ready, and hold back implausible changes
