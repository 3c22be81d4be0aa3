# ROS 2, RViz and avatar. Build from the repository's root: docker build -f docker/Dockerfile -t avatar .
# For Humble, add --build-arg ROS_DISTRO=humble.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-c"]
WORKDIR /ws

COPY package.xml src/avatar/
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && rosdep update --rosdistro "$ROS_DISTRO" \
    && rosdep install --from-paths src --ignore-src -y \
    && rm -rf /var/lib/apt/lists/*

# Humble's and Jazzy's compiled message types were built against NumPy 1.
COPY . src/avatar
RUN python3 -m venv --system-site-packages /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --upgrade pip \
    && /opt/venv/bin/pip install --no-cache-dir "numpy<2" ./src/avatar \
    && source "/opt/ros/$ROS_DISTRO/setup.bash" \
    && /opt/venv/bin/python -m colcon build --packages-select avatar

ENV PATH=/opt/venv/bin:$PATH NUMBA_CACHE_DIR=/var/cache/avatar
RUN source install/setup.bash \
    && python src/avatar/docker/compile_kernels.py \
    && chmod -R a+rwX "$NUMBA_CACHE_DIR"

ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec /ws/src/avatar/docker/entrypoint \"$@\"", "--"]
CMD ["ros2", "launch", "avatar", "normal.launch.py"]
