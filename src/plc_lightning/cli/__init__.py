"""The commands. Heavy imports wait until the arguments are parsed, so that --help is quick."""

from plc_lightning.runs.pipes import outlive_readers

# Here, so that it holds for every command, and for the processes of a sweep.
outlive_readers()
