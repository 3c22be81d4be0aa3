Height: 1,80
upper arm: 0.33
offsets:
