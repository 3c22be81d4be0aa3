# Testing, on top of training.yaml.
/**/elbow_predictor:
  ros__parameters:
    use_elbows: false

/**/training_monitor:
  ros__parameters:
    compare: true
