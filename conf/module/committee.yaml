name: committee
_target_: plc_lightning.training.committee.Committee
