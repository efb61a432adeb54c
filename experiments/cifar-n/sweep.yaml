# @package _global_
table:
  name: cifar-n
  title: Human labels (CIFAR-N), ${table.setting}
hydra:
  sweeper:
    params:
      seed: ${table.seeds}
      noise: cifar_n
      noise.key: aggre_label,random_label1,worse_label
      method: ${table.methods}
