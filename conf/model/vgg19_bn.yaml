name: vgg19_bn
_target_: plc_lightning.models.networks.vgg19_bn
