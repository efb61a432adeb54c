name: small_cnn
_target_: plc_lightning.models.networks.small_cnn
width: 32
