name: asymmetric
_target_: plc_lightning.noise.iid.asymmetric_noise
rate: 0.3
