"""ROS. Each module without a leading underscore is an executable that only converts messages."""
