"""The commands. Heavy imports wait until the arguments are parsed, so that --help is quick."""
