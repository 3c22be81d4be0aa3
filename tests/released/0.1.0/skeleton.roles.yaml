version: 1
head: Bone4
left_hand: Bone9
right_hand: Bone17
left_elbow: Bone7
unit: 0.011
up: +y
rate: 25
