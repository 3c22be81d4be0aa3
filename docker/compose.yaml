# docker compose -f docker/compose.yaml run --rm avatar ros2 launch avatar normal.launch.py
services:
  avatar: &avatar
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        ROS_DISTRO: ${ROS_DISTRO:-jazzy}
    image: avatar
    # The host's loopback, for ROS tools and the browser there.
    network_mode: host
    ipc: host
    init: true
    environment: [DISPLAY, ROS_DOMAIN_ID]
    # Commands run as this folder's owner.
    working_dir: /data
    volumes:
      - /tmp/.X11-unix:/tmp/.X11-unix:ro
      - ${DATA:-..}:/data

  # The same, with a serial tracker.
  serial:
    <<: *avatar
    profiles: [serial]
    devices: ["${PORT:-/dev/ttyUSB0}:/dev/ttyUSB0"]
