name: symmetric
_target_: plc_lightning.noise.iid.symmetric_noise
rate: 0.5  # the share of labels that are drawn anew
with_true_class: true  # false draws from the other classes only, as noise=uniform does
