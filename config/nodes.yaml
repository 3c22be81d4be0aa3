# Parameters for every launch file. To change some, copy them to a file of your own and pass it as
# `params:=FILE`. docs/ros.md lists the rest, and `ros2 param describe` explains each.
/**/elbow_predictor:
  ros__parameters:
    method: network
    use_elbows: true

/**/simulated_tracker:
  ros__parameters:
    rate: 120.0
    seed: 0

/**/replay_tracker:
  ros__parameters:
    loop: true
    speed: 1.0
