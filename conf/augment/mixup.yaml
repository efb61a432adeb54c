# After the data set's own crop and flip.
name: mixup
_target_: plc_lightning.methods.mixup.Mixup
alpha: 1.0
