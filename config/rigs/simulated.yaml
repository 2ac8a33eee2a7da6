# The simulated robot. Its cameras' intrinsics come with their images.
cam0:
  role: thermal
cam1:
  role: rgb
  T_cn_cnm1:
    - [1, 0, 0, -0.1]
    - [0, 1, 0, 0]
    - [0, 0, 1, 0]
    - [0, 0, 0, 1]
# Each matrix maps that frame's points to the thermal camera's optical frame.
frames:
  thermal_link:  # the body, which the IMU and odometry describe
    - [0, -1, 0, 0]
    - [0, 0, -1, 0]
    - [1, 0, 0, 0]
    - [0, 0, 0, 1]
  lidar:  # 12 cm above the camera
    - [0, -1, 0, 0]
    - [0, 0, -1, -0.12]
    - [1, 0, 0, -0.05]
    - [0, 0, 0, 1]
  rangefinder:  # pointing down
    - [0, -1, 0, 0]
    - [1, 0, 0, 0.06]
    - [0, 0, 1, -0.05]
    - [0, 0, 0, 1]
