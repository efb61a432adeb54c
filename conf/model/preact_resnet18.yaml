name: preact_resnet18
_target_: plc_lightning.models.networks.preact_resnet18
