# @package _global_
# The network reads the images itself, so no frozen encoder does.
data:
  _raw_images: true
