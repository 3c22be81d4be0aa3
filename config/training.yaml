# Training and testing. The left hand's sensor moves to the right upper arm, and the right
# controller's two triggers toggle recording and tracking instead of walking.
/**/recorder:
  ros__parameters:
    recording_button: right_trigger

/**/elbow_predictor:
  ros__parameters:
    tracking_button: right_grip

/**/scene:
  ros__parameters:
    walking: false

/**/simulated_tracker:
  ros__parameters:
    roles: [head, chest, right_elbow, right_hand]

/**/fastrak_tracker:
  ros__parameters:
    stations: [head, chest, right_elbow, right_hand]

/**/liberty_tracker:
  ros__parameters:
    stations: [head, chest, right_elbow, right_hand]

/**/flock_tracker:
  ros__parameters:
    stations: [head, chest, right_elbow, right_hand]
