"""LeRobot data sets, format v3.0, written without LeRobot."""
