# Fine-tunes an image model of timm. Needs the extra `images`.
defaults:
  - override /optim@_global_.optim: fine_tune

name: resnet18.a1_in1k  # a name from timm.list_pretrained(), or a folder that holds a saved model
_target_: plc_lightning.models.pretrained.TimmClassifier
pretrained: true
size: null  # pixels a side; by default the model's own
