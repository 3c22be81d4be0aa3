version: 1
validation: [03, ana]
same_person:
  - 3 17
  - 8 9
