name: none
_target_: plc_lightning.noise.iid.no_noise
