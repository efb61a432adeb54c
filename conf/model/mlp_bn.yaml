name: mlp_bn
_target_: plc_lightning.models.networks.mlp_bn
hidden: ${oc.select:recipe.hidden,256}
