name: cross_entropy
_target_: plc_lightning.models.losses.CrossEntropy
