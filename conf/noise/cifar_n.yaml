name: cifar_n
_target_: plc_lightning.data.datasets.published_labels.cifar_n
key: worse_label  # CIFAR-10N: aggre_label, random_label1 to 3, worse_label. CIFAR-100N: noisy_label
