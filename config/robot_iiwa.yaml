# KUKA LBR iiwa. In a list of files or links, the first that exists is used.
version: 1
urdf: package://pybullet_data/kuka_iiwa/model.urdf
right:
  tip: ["*tool0", "*link_ee", "*link_7"]
