name: classifier
_target_: plc_lightning.training.classifier.Classifier
