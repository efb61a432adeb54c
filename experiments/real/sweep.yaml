# @package _global_
table:
  name: real
  title: Real noise, ${table.setting}
hydra:
  sweeper:
    params:
      seed: ${table.seeds}
      noise: none
      method: ${table.methods}
