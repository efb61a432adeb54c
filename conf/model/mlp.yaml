name: mlp
_target_: plc_lightning.models.networks.mlp
hidden: 256
