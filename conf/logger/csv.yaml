name: csv  # metrics.csv is written with any logger
