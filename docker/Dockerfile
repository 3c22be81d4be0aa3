# ROS 2 Jazzy, RViz and avatar. Build from the repository's root: docker build -f docker/Dockerfile -t avatar .
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-c"]
WORKDIR /ws

COPY package.xml src/avatar/
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && rosdep update --rosdistro jazzy \
    && rosdep install --from-paths src --ignore-src -y \
    && rm -rf /var/lib/apt/lists/*

# Jazzy's compiled message types were built against NumPy 1.
COPY . src/avatar
RUN python3 -m venv --system-site-packages /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --upgrade pip \
    && /opt/venv/bin/pip install --no-cache-dir "numpy<2" ./src/avatar \
    && source /opt/ros/jazzy/setup.bash \
    && /opt/venv/bin/python -m colcon build --packages-select avatar

ENV PATH=/opt/venv/bin:$PATH NUMBA_CACHE_DIR=/var/cache/avatar ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "avatar", "normal.launch.py"]
