version: 1
lengths: {shoulder: 0.19297, upper_arm: 0.30697, forearm: 0.24132, hip: 0.09399, lumbar: 0.09481,
  abdomen: 0.17111, thorax: 0.23651, thigh: 0.45533, shank: 0.42495, foot: 0.15272}
markers:
  C7:
    link: chest
    at: [-0.08207, -0.00392, 0.11007]
  T10:
    link: chest
    at: [-0.1257, 0.00734, -0.17937]
  CLAV:
    link: chest
    at: [0.07139, -0.00817, 0.01131]
  STRN:
    link: chest
    at: [0.1487, -0.00333, -0.15716]
  LFHD:
    link: head
    at: [-0.01997, 0.06277, 0.04591]
  LBHD:
    link: head
    at: [-0.17239, 0.06696, 0.0225]
  LSHO:
    link: left_shoulder
    at: [-0.00496, -0.00149, 0.0662]
  LUPA:
    link: left_upper_arm
    at: [0.19039, -0.00333, 0.03375]
  LELB:
    link: left_upper_arm
    at: [0.30805, 0.02331, 0.04169]
  LFRM:
    link: left_forearm
    at: [0.11748, 0.00496, 0.03738]
  LWRA:
    link: left_forearm
    at: [0.25341, -0.04932, 0.02225]
  LWRB:
    link: left_forearm
    at: [0.25426, 0.04932, 0.01695]
  LFIN:
    link: left_hand
    at: [0.08648, -0.00711, 0.02921]
  RFHD:
    link: head
    at: [-0.029, -0.07976, 0.0315]
  RBHD:
    link: head
    at: [-0.16746, -0.05879, 0.02838]
  RSHO:
    link: right_shoulder
    at: [-0.00602, -0.01124, 0.05943]
  RUPA:
    link: right_upper_arm
    at: [0.18041, -0.00834, 0.04338]
  RELB:
    link: right_upper_arm
    at: [0.30855, -0.0092, 0.04015]
  RFRM:
    link: right_forearm
    at: [0.11836, -0.00681, 0.05733]
  RWRA:
    link: right_forearm
    at: [0.24692, 0.04696, 0.00555]
  RWRB:
    link: right_forearm
    at: [0.25582, -0.04151, 0.01593]
  RFIN:
    link: right_hand
    at: [0.08729, 0.0037, 0.04266]
  LASI:
    link: pelvis
    at: [0.08227, 0.14292, 0.08158]
  LPSI:
    link: pelvis
    at: [-0.1373, 0.05212, 0.10221]
  LTHI:
    link: left_thigh
    at: [0.02282, 0.07939, -0.22967]
  LKNE:
    link: left_thigh
    at: [-0.01349, 0.06659, -0.43316]
  LTIB:
    link: left_shank
    at: [-0.0089, 0.06644, -0.21984]
  LANK:
    link: left_shank
    at: [-0.00234, 0.04798, -0.43561]
  LHEE:
    link: left_foot
    at: [-0.05178, 0.00808, -0.04352]
  LTOE:
    link: left_foot
    at: [0.14787, -0.00392, -0.04198]
  RASI:
    link: pelvis
    at: [0.07333, -0.1364, 0.09074]
  RPSI:
    link: pelvis
    at: [-0.12711, -0.07271, 0.1035]
  RTHI:
    link: right_thigh
    at: [0.00702, -0.07446, -0.22866]
  RKNE:
    link: right_thigh
    at: [0.0037, -0.0718, -0.41312]
  RTIB:
    link: right_shank
    at: [0.01456, -0.07316, -0.22689]
  RANK:
    link: right_shank
    at: [-0.01197, -0.04957, -0.43767]
  RHEE:
    link: right_foot
    at: [-0.05815, -0.00958, -0.03725]
  RTOE:
    link: right_foot
    at: [0.15973, -0.00564, -0.02826]
rest: {lumbar_flexion: 0.029, lumbar_bend: 0.009, lumbar_twist: 0.017, spine_slide: -0.0,
  thoracic_flexion: 0.024, thoracic_bend: 0.029, thoracic_twist: 0.053, neck_roll: 0.002,
  neck_pitch: 0.045, neck_slide: 0.0, head_yaw: -0.086, head_roll: 0.008, head_pitch: 0.021,
  left_collar_forward: -0.043, left_collar_raise: 0.009, left_collar_slide: -0.0,
  left_shoulder_swing: 0.093, left_shoulder_raise: -1.276, left_shoulder_twist: -0.097,
  left_elbow: 0.709, left_forearm_twist: 0.121, left_wrist_deviation: 0.003, left_wrist_flexion: -0.034,
  right_collar_forward: 0.01, right_collar_raise: -0.009, right_collar_slide: -0.001,
  right_shoulder_swing: 0.123, right_shoulder_raise: -1.135, right_shoulder_twist: 0.139,
  right_elbow: 0.797, right_forearm_twist: 0.044, right_wrist_deviation: -0.003, right_wrist_flexion: -0.03,
  left_hip_flexion: 0.197, left_hip_adduction: -0.039, left_hip_rotation: 0.008, left_knee: 0.528,
  left_knee_rotation: 0.01, left_ankle_flexion: 0.002, left_ankle_inversion: -0.01,
  left_ankle_rotation: 0.003, right_hip_flexion: 0.144, right_hip_adduction: -0.091,
  right_hip_rotation: -0.032, right_knee: 0.471, right_knee_rotation: -0.01, right_ankle_flexion: 0.038,
  right_ankle_inversion: -0.002, right_ankle_rotation: -0.002}
