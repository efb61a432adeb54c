name: gce
_target_: plc_lightning.models.losses.GeneralizedCrossEntropy
q: 0.7
