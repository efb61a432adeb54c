# @package _global_
# The network reads the text itself, so no frozen encoder does.
data:
  _raw_texts: true
