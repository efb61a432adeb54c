name: resnet34
_target_: plc_lightning.models.networks.resnet34
