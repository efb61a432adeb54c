# @package _global_
table:
  name: ablation
  title: First threshold and step of PLC, ${table.setting}
hydra:
  sweeper:
    params:
      seed: ${table.seeds}
      noise: pmd${table.label_source}
      method.delta: 0.2,0.3,0.4,0.5
      method.delta_step: 0.05,0.1,0.2,0.3
