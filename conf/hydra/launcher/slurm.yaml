# Needs the submitit extra. One task a job: plc-train starts the ranks of a DDP job itself.
defaults:
  - submitit_slurm

partition: null
tasks_per_node: 1
gpus_per_node: 1
cpus_per_task: 8
mem_gb: 32
timeout_min: 240
max_num_timeout: 10  # a requeued job resumes from its run folder
array_parallelism: 16
