# The people on whom the shipped model's epoch is chosen. A CMU subject number means that person's bags from
# both of its archives, since one repeats the other's clips. Everyone else is for training.
version: 1
validation: [03, 16, 49, 135, 26, 40, 62, 77, 111, ADL004, ADL012, s03]

# Numbers that belong to one person always go to the same side.
same_person:
  - 63 64
  - 70 73 123
  - 74 84
  - 77 139
  - 78 102
  - 83 122
  - 85 117
  - 90 121
  - 91 105
  - 93 103
  - 106 141
