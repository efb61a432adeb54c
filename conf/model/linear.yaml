name: linear
_target_: plc_lightning.models.networks.linear
