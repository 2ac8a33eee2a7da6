# `colcon build` here builds the checkout above.
build:
  base-paths: [..]
list:
  base-paths: [..]
