"""What the operator means by a frame, which is not all that their trackers do.

A hand's motion is meant only if it is motion both in the room and against the body, and no jump. So a
controller that lies on a desk means nothing, wherever its owner goes; nor does one that is carried along as
they walk, sit down or recentre the headset; nor does a tracker that flips.
"""
