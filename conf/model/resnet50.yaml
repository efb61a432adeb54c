name: resnet50
_target_: plc_lightning.models.networks.resnet50
pretrained: true  # ImageNet weights
