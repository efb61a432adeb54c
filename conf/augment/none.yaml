# Training sees the inputs as testing does. Without augment=..., each data set has its own crop and flip.
name: none
_target_: plc_lightning.data.views.Unchanged
