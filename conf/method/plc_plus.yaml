name: plc_plus
_target_: plc_lightning.methods.plus.PlusCorrection
warmup_epochs: ${share_of_epochs:${recipe.warmup_share}}
delta: ${recipe.delta}  # rises in a line to 0.99 at the last epoch
# The cleaner's model of the labels, in place of delta and the next two keys. null: if there are checks or votes.
label_model: ${oc.select:recipe.label_model,null}
neighbour_weight: 0.5  # share of the ten nearest rows' votes; 0 skips the search
final_decision: true  # the last round weighs each prediction against the given label
# null, or such as 3: the loss also pulls each row towards its mean in the window.
soft_weight: ${oc.select:recipe.soft_weight,null}
window: ${recipe.window}
window_top_k: auto  # bounds the window's memory
predictions: train  # or separate: a second pass, without augmentation
safe: ${recipe.safe}  # wait until the network is ready, and hold back implausible changes
