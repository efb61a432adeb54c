name: uniform
_target_: plc_lightning.noise.iid.uniform_noise
rate: 0.3
