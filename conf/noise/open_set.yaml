name: open_set
_target_: plc_lightning.data.datasets.outside_images.open_set_noise
rate: 0.2  # the share of inputs that are replaced
source: null  # cifar10, cifar100 or fashion_mnist; null shuffles each input's own values
