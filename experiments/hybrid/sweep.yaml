# @package _global_
table:
  name: hybrid
  title: Hybrid noise, ${table.setting}
hydra:
  sweeper:
    params:
      seed: ${table.seeds}
      noise: hybrid${table.label_source}
      noise.type: 1,2,3
      noise.extra: "{kind:uniform,rate:0.3},{kind:uniform,rate:0.6},{kind:asymmetric,rate:0.3}"
      method: ${table.methods}
