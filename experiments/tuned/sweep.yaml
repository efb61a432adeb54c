# @package _global_
table:
  name: tuned
  title: PMD noise at 35%, weight decay tuned for each method, ${table.setting}
  tune: optim.weight_decay
hydra:
  sweeper:
    params:
      seed: ${table.seeds}
      noise: pmd${table.label_source}
      noise.type: 1,2,3
      optim.weight_decay: ${oc.select:table.decays,'5e-4,0.003,0.01,0.05,0.3,1'}
      method: ${table.methods}
