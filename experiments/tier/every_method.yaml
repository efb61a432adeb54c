# @package _global_
table:
  methods: standard,gce,sl,coteaching,coteaching_plus,lrt,plc,plc_plus,plc_plus_plus,elr,mixup,dividemix,forward,sop,disc,promix
