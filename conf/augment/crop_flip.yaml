name: crop_flip
_target_: plc_lightning.data.views.crop_and_flip
padding: 4
flip: true
