name: wandb
_target_: plc_lightning.runs.wandb_report.WandbReport
project: plc-lightning
entity: null
group: ${sweep_name:}
mode: null  # online or offline; by default as WANDB_MODE says
table_rows: 200  # a random sample of the changed rows
connect_seconds: 30  # then the run is logged offline
