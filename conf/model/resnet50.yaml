name: resnet50
_target_: plc_lightning.models.networks.resnet50
pretrained: true  # ImageNet weights
head_width: ${oc.select:recipe.head_width,null}  # such as 512: a head of 2048, 512 and the classes
