name: mlp
_target_: plc_lightning.models.networks.mlp
hidden: ${oc.select:recipe.hidden,256}
