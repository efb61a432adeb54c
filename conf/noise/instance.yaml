name: instance
_target_: plc_lightning.noise.instance.instance_noise
rate: 0.3
deviation: 0.1  # of each row's own rate
