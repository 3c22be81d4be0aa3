"""Marker motion capture: C3D, TRC, `.cme`, and the text exports of Vicon, Motive and Qualisys."""
