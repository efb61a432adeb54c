# The authors' own label files: CIFAR-10 and CIFAR-100, types 1 to 3, rates 0.35 and 0.7.
name: pmd_published
_target_: plc_lightning.data.datasets.published_labels.published_pmd
type: 1
rate: 0.35
