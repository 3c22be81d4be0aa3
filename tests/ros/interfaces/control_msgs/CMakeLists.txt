cmake_minimum_required(VERSION 3.20)
project(control_msgs)
find_package(ament_cmake REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
rosidl_generate_interfaces(control_msgs
  msg/GripperCommand.msg action/GripperCommand.action action/ParallelGripperCommand.action DEPENDENCIES sensor_msgs)
ament_package()
