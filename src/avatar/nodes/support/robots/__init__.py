"""What the robot nodes share: naming a robot, its status, its tasks and their episodes."""
