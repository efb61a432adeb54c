# Fine-tunes a Hugging Face model on a table's text. Needs the extra `text`.
defaults:
  - override /optim@_global_.optim: fine_tune
  - override /module@_global_.module: fine_tuner

name: distilbert/distilbert-base-uncased  # a name on the Hub, or a folder with a model and its tokenizer
_target_: plc_lightning.models.pretrained.TextClassifier
pretrained: true
max_length: 128  # tokens; a longer text is read in pieces
