# Model-labelled: a language model worked out each truth from the data, without this project's code.

- repository: cra-ros-pkg/robot_localization
  path: test/test1.bag
  blob: 565f14c8e555135ae5c7274fc6855675fb201dab
  platform: skid_steer
  note: A Husky outdoors, 395 s and 359 m, with wheel odometry and GPS. The IMU lies on its side, and the bag has no TF.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, heading, decoding]
      seen:
        - {what: mount_differs, size: '(90, 0, -90), with no TF', cause: mount, action: true}
        - {what: heading_off, size: 113° from the GPS course with the real mount, cause: world_frame, action: true, gross: true}
        - {what: heading_bent, size: the offset is 125° going north and 93° going south; the gyro and the GPS agree, action: true}
        - {what: stamps_off, size: 0.07 s (orientation) to 0.10 s (gyro) later than the odometry, action: false}
        - {what: heading_drifts, size: up to 40°/min against the gyro after turns, action: false}
      truth:
        mount_rpy_deg: {value: [90, 0, -90], within: 5}
        heading_deg: {value: 113, within: 8}
        gyro_bias: {value: [0, 0, 0], within: 0.002}
        gyro_scale: {value: 1, within: 0.04}
        time_offset: {value: -0.08, within: 0.04}
    /husky_velocity_controller/odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: 'its yaw rate is 0.78 of its pose''s, with much scatter', action: false}
    /fix:
      sound: [timing, clock, decoding]

- repository: CCNYRoboticsLab/imu_tools
  path: imu_filter_madgwick/sample/ardrone_imu.bag
  blob: 393a9af631fed96930e569a0f044381fc81c0269
  platform: multicopter
  note: An AR.Drone that flies, crashes, is turned over by hand and flies again.
  streams:
    /ardrone/imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: jumps, size: 'the yaw steps by 113° at 8.7 s and by 27° at 57.6 s, with no turn in the gyro', when: [8.6, 57.7], cause: estimator, action: true}
        - {what: rotation_differs, size: the yaw steps without the gyro; the axes and the scale agree, cause: estimator, action: true, faint: true}
        - {what: heading_drifts, size: about 25°/min at rest, cause: estimator, action: true}
        - {what: gravity_differs, size: '7° in the median, and 16° at rest at the start', action: true}
        - {what: field_differs, size: its changes do not correlate with the gyro on any axis, action: true}
        - {what: field_varies, size: the dip runs from -14° to 60°, action: true, faint: true}
        - {what: field_magnitude, size: normalised to 100 µT, action: false}
        - {what: accel_noisy, size: peaks of 34 m/s² in crashes, cause: motion, action: false}
        - {what: gaps, size: '1, of up to 1.00 s', when: [34.1, 35.1], action: false}
        - {what: lock, size: the pitch reaches 85.4°, when: [38.0, 38.1], cause: motion, action: false}
      truth:
        gyro_scale: {value: 1, within: 0.08}
    /ardrone/mag:
      sound: [timing, clock, decoding]
      seen:
        - {what: gaps, size: '1, of up to 1.00 s', when: [34.1, 35.1], action: false}

- repository: CCNYRoboticsLab/imu_tools
  path: imu_filter_madgwick/sample/phidgets_imu_upside_down.bag
  blob: f22b800c51a954f5c55dfb12182ac12a02003411
  platform: other
  note: A raw IMU, upside down, that turns about the vertical. Every second magnetometer message is NaN.
  streams:
    /imu/data_raw:
      sound: [timing, clock, quaternion, gyro, accel, header, gravity, decoding]
      seen:
        - {what: field_varies, size: 35 to 53 µT, action: true}
        - {what: mount_differs, size: 'upside down, with no TF', cause: mount, action: false}
        - {what: invalid, size: '13964 of 13964 are zero, without the -1 mark', cause: driver, action: true, faint: true}
        - {what: no_orientation, size: none, cause: by_design, action: false}
    /imu/mag:
      sound: [timing, clock, decoding]

- repository: MichaelGrupp/evo
  path: test/data/nav2_turtlebot.mcap
  blob: 7b90ca27081de20d06181a6f918105b53ff515d3
  platform: differential
  simulated: true
  note: A simulated TurtleBot 4 under Nav2. No IMU.
  streams:
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: gaps, size: '1, of up to 1.76 s', when: [41.1, 42.9], action: false}
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf:odom:base_link:
      seen:
        - {what: gaps, size: '1, of up to 1.76 s', when: [41.1, 42.9], action: false}
    /tf:map:odom:
      seen:
        - {what: gaps, size: '3, of up to 2.30 s', when: [43.0, 89.9], cause: by_design, action: false}
    /tf:base_link:left_wheel:
      seen:
        - {what: gaps, size: '2, of up to 1.47 s', when: [41.1, 44.7], action: false}
        - {what: lock, size: the pitch reaches 90.0°, when: [4.1, 94.2], cause: motion, action: false}
    /tf:base_link:right_wheel:
      seen:
        - {what: gaps, size: '2, of up to 1.47 s', when: [41.1, 44.7], action: false}
        - {what: lock, size: the pitch reaches 89.9°, when: [3.9, 97.3], cause: motion, action: false}
    /amcl_pose:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: gaps, size: '1, of up to 9.30 s', when: [0.2, 9.5], cause: by_design, action: false}
        - {what: stops, size: silent for 0.2 s at the start and 2.2 s at the end, cause: by_design, action: false}
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf_static:
      sound: [transforms, decoding]

- repository: facontidavide/PlotJuggler
  path: datasamples/rosbag2_test/rosbag2_test_0.db3
  blob: 571a5d3ddb2318335c0623afea36f0178a95994a
  platform: other
  simulated: true
  note: Test messages that hold counters, not measurements.
  streams:
    /imu:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: gyro_dead, size: 'constant (131, 132, 133)', cause: driver, action: true, gross: true}
        - {what: accel_dead, size: 'constant (151, 152, 153)', cause: driver, action: true, gross: true}
        - {what: accel_magnitude, size: 263 m/s², cause: driver, action: true}
        - {what: readings_held, size: all, cause: driver, action: true}
        - {what: rotation_differs, size: unrelated, cause: driver, action: true}
        - {what: gravity_differs, size: 78°, cause: driver, action: true}
        - {what: not_unit, size: lengths of up to 196, cause: driver, action: true, gross: true}
    /pose:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: not_unit, size: lengths of up to 13.2, cause: driver, action: true, gross: true}
        - {what: frozen, size: constant, cause: by_design, action: false}
        - {what: bad_frame_id, size: empty, cause: driver, action: false}

- repository: MichaelGrupp/evo
  path: test/data/tf_example/tf_example.db3
  blob: b3b2361fb600d510bd09e770c81a5ddd773abf00
  platform: differential
  note: Only TF.
  streams:
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
    /tf_static:
      sound: [transforms, decoding]

- repository: cruise-automation/webviz
  path: packages/webviz-core/public/fixtures/example-bz2.bag
  blob: d446622181a5d8c4ba4b66cf5c2cda9262e33cb5
  platform: other
  simulated: true
  note: turtlesim, with the older tf/tfMessage.
  streams:
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
    /tf_static:
      sound: [transforms, decoding]

- repository: OskaOsinski/path_follower_ws
  path: test.bag
  blob: 0541c88eec989c240821f6c2d2a50eed86897472
  platform: ackermann
  note: A parked car, 2 s. The Imu topic has 3 empty messages.
  streams:
    /vehicle_pose:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: orientation_held, size: '10 Hz, sent at 20 Hz', cause: by_design, action: false}
    /tf:map:car_rear_axel:
      seen:
        - {what: orientation_held, size: '10 Hz, sent at 20 Hz', cause: by_design, action: false}
    /tf:car_rear_axel:velodyne:
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:car_rear_axel:velodyne_rear:
      seen:
        - {what: frozen, size: constant, cause: by_design, action: false}
    /gps_left_position:
      sound: [timing, clock, decoding]
    /gps_right_position:
      sound: [timing, clock, decoding]
    /gps_imu:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: invalid, size: all 3 quaternions are zero, action: false}
        - {what: no_orientation, size: none, action: false}
        - {what: bad_frame_id, size: empty, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]

- repository: arjunjyothieswarb/EECE5554
  path: Lab 4/src/analysis/circle_data.bag
  blob: 664d5f48f170c64fc6889899a73f1a6598ad34d5
  platform: ackermann
  note: A car drives five circles with a VN-100. The Imu, the field and the GPS fixes are in custom messages.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: heading_off, size: the yaw turns the other way from the GPS course, cause: world_frame, action: true, faint: true}
        - {what: mount_differs, size: 'z points down, with no TF', cause: world_frame, action: true, faint: true}
        - {what: field_varies, size: '36 to 50 µT, off-centre by more than its radius', cause: mag_iron, action: true}
        - {what: heading_bent, size: up to 3° against the gyro, action: false}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.001}
        gyro_scale: {value: 1, within: 0.02}

- repository: Gutlapalli-Nikhil/EECE5554
  path: LAB3/src/Data/motion_data.bag
  blob: 2b1d9cde3aa163612e4ef91e519f027439797627
  platform: handheld
  note: A VN-100 in a custom message.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: gravity_differs, size: 'a further 23°, fixed in the world', action: true, gross: true}
        - {what: field_magnitude, size: gauss in a field for tesla, cause: mag_other, action: true}
        - {what: field_varies, size: 0.23 to 0.40 gauss, action: true, faint: true}
        - {what: zero_stamps, size: only in the nested Imu's header; the outer header is right, cause: driver, action: false}
        - {what: bad_frame_id, size: empty only in the nested Imu's header, cause: driver, action: false}
        - {what: lock, size: the pitch reaches 82.0°, when: [35.2, 35.3], cause: motion, action: false}
      truth:
        gyro_scale: {value: 1, within: 0.02}
        gyro_bias: {value: [0, 0, 0], within: 0.005}

- repository: thakkar-nit/EECE5554
  path: LAB3/src/Analysis/imu_mov.bag
  blob: 5c31b18749ad34ac73775f8d74ed0fa3310d2140
  platform: handheld
  note: A VN-100 in a custom message.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: field_magnitude, size: gauss in a field for tesla, cause: mag_other, action: true}
        - {what: field_varies, size: 0.38 to 0.46 gauss, action: false}
        - {what: accel_magnitude, size: 10.27 m/s² at rest, action: false}
        - {what: zero_stamps, size: only in the nested Imu's header; the outer header is right, cause: driver, action: false}
        - {what: bad_frame_id, size: empty only in the nested Imu's header, cause: driver, action: false}
      truth:
        gyro_scale: {value: 1, within: 0.03}
        gyro_bias: {value: [0, 0, 0], within: 0.003}

- repository: Robust-Autonomous-Systems-Laboratory/project4_group4
  path: rosbag2_2026_02_02-14_33_55/rosbag2_2026_02_02-14_33_55_0.mcap
  blob: ec0ad79613a8d77de8b11d239b57cdd73f4ce03a
  platform: differential
  note: A TurtleBot 3 drives 4.4 m. Its odometry takes its yaw from the IMU.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, turns, mount, decoding]
      seen:
        - {what: field_dead, size: 'the magnetometer topic holds only zeros, as on every such robot', cause: driver, action: false}
        - {what: accel_magnitude, size: 10.29 m/s² at rest, action: false}
        - {what: stamps_off, size: 0.77 s ahead of the receive time, cause: clock, action: true}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 3}
        gyro_bias: {value: [0, 0, 0], within: 0.002}
        gyro_scale: {value: 1, within: 0.02}
        time_offset: {value: 0, within: 0.025}
    /magnetic_field:
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: 0.77 s ahead of the receive time, cause: clock, action: true}
    /tf:base_link:wheel_left_link:
      seen:
        - {what: lock, size: the pitch reaches 89.6°, when: [8.3, 50.8], cause: motion, action: false}
    /tf:base_link:wheel_right_link:
      seen:
        - {what: lock, size: the pitch reaches 89.9°, when: [7.2, 50.6], cause: motion, action: false}
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: 'a yaw rate of 144 rad/s in single messages, where the yaw wraps', when: [31.8, 32], cause: odometry, action: true, faint: true}
        - {what: stamps_off, size: 0.77 s ahead of the receive time, cause: clock, action: true}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stamps_off, size: 0.77 s ahead of the receive time, cause: clock, action: true}
    /tf_static:
      sound: [transforms, decoding]

- repository: Robust-Autonomous-Systems-Laboratory/project4_group4
  path: rosbag2_2026_02_13-17_53_18_0.mcap
  blob: 06c31c1923f177110d0fabce09581afde3939247
  platform: differential
  note: A TurtleBot 3 at rest.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, mount, decoding]
      seen:
        - {what: field_dead, size: 'the magnetometer topic holds only zeros, as on every such robot', cause: driver, action: false}
        - {what: accel_magnitude, size: 10.33 m/s² at rest, action: false}
      truth:
        mount_tilt_rpy_deg: {value: [0, 0, 0], within: 2}
        gyro_bias: {value: [0.0003, 0.0001, 0.0001], within: 0.0005}
    /magnetic_field:
      sound: [timing, clock, decoding]
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
    /tf:base_link:wheel_left_link:
      seen:
        - {what: frozen, size: constant, cause: by_design, action: false}
    /tf:base_link:wheel_right_link:
      seen:
        - {what: frozen, size: constant, cause: by_design, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
    /tf_static:
      sound: [transforms, decoding]

- repository: RinavK/husky_robot_CS498
  path: filtered_bag/filtered_bag_0.db3
  blob: bf117649f960740b178c497573d8d295f9bc376c
  platform: skid_steer
  simulated: true
  note: A simulated Husky with an arm. No IMU.
  streams:
    /husky_velocity_controller/odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf:base_link:front_left_wheel:
      seen:
        - {what: lock, size: the pitch reaches 89.3°, when: [7.7, 14.8], cause: motion, action: false}
    /tf:base_link:front_right_wheel:
      seen:
        - {what: lock, size: the pitch reaches 89.3°, when: [7.3, 14.2], cause: motion, action: false}
    /tf:base_link:rear_left_wheel:
      seen:
        - {what: lock, size: the pitch reaches 89.3°, when: [7.7, 14.8], cause: motion, action: false}
    /tf:base_link:rear_right_wheel:
      seen:
        - {what: lock, size: the pitch reaches 89.3°, when: [7.3, 14.2], cause: motion, action: false}
    /tf:ur_shoulder_link:ur_upper_arm_link:
      seen:
        - {what: lock, size: the pitch reaches 90.0°, when: [22.1, 41.3], cause: motion, action: false}
    /tf:ur_base_link_inertia:ur_shoulder_link:
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf_static:
      sound: [transforms, decoding]

- repository: ayushghosh21/MTE544-Final-Project
  path: src/mte544_kalman_filter/bag_files/path/path.db3
  blob: d08f5d7a9ac13dac2bb4e7f4766f381b5fa137ae
  platform: differential
  simulated: true
  note: A simulated TurtleBot 3 drives 3 m.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 1}
        gyro_bias: {value: [0.0002, 0.0006, 0], within: 0.0005}
        gyro_scale: {value: 1, within: 0.01}
        time_offset: {value: 0, within: 0.01}
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf:base_link:wheel_left_link:
      seen:
        - {what: lock, size: the pitch reaches 89.7°, when: [2.6, 21.8], cause: motion, action: false}
    /tf:base_link:wheel_right_link:
      seen:
        - {what: lock, size: the pitch reaches 89.9°, when: [2.6, 22.1], cause: motion, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf_static:
      sound: [transforms, decoding]

- repository: gt-marine-robotics-group/stinger-software
  path: localization_bag/localization_bag_0.db3
  blob: be915fcfbebd80ce1b086a4299b8a1ecf27cedc3
  platform: boat
  note: A boat's IMU at 10 Hz, tilted by 20° to 35° and rocked. The rate is too low to judge the gyro's axes.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, gyro, accel, header, gravity, decoding]
      seen:
        - {what: gyro_offset, size: 0.5°/s, cause: gyro_bias, action: false}
        - {what: gravity_differs, size: 2.6° in the median, action: false}
      truth:
        gyro_bias: {value: [-0.007, -0.004, 0.004], within: 0.003}
    /gps/fix:
      sound: [timing, clock, decoding]
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
    /tf_static:
      sound: [transforms, decoding]

- repository: gt-marine-robotics-group/stinger-software
  path: test_bag/test_bag_0.db3
  blob: bc17a5c29222a527688c4f09ea1df9959a340bd0
  platform: boat
  note: A boat's IMU at rest, 10 s.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: gyro_offset, size: 0.65°/s, cause: gyro_bias, action: false}
        - {what: gravity_differs, size: 2.8°, action: false}
        - {what: heading_drifts, size: '2.3° in 10 s at rest, slowing down', cause: estimator, action: false}
      truth:
        gyro_bias: {value: [-0.009, -0.0055, 0.004], within: 0.002}

- repository: abdulazizobabduazim/EKF_localization_SESASR
  path: ekf_localization/rosbag2_2024_11_20-10_02_21/rosbag2_2024_11_20-10_02_21_0.db3
  blob: cd9e155ac15b74e9edb6fd41c48c8a72d0ee4eae
  platform: differential
  note: A TurtleBot 3 drives 8.4 m. Its odometry takes its yaw from the IMU.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, decoding]
      seen:
        - {what: gyro_noisy, size: 4°/s of vibration while it drives, cause: motion, action: false}
        - {what: jitters, size: about 0.3° on each axis between samples, action: false}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 3}
        gyro_bias: {value: [0, 0, 0], within: 0.002}
        gyro_scale: {value: 1, within: 0.02}
        time_offset: {value: 0, within: 0.025}
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: the twist stays at zero through 8.4 m and 899°, cause: odometry, action: true}

- repository: GiorgiaB04/sesasr_labs_group01
  path: rosbag2_2025_12_08-18_43_38/rosbag2_2025_12_08-18_43_38_0.db3
  blob: 0e31b59d446bbef79bdcc8c9b63ba0430799c1fa
  platform: differential
  simulated: true
  note: A simulated TurtleBot 3 at rest, 5 s.
  streams:
    /tf:base_footprint:landmark_11:
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:base_footprint:landmark_12:
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:base_footprint:landmark_21:
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:base_footprint:landmark_22:
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, mount, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
      truth:
        mount_tilt_rpy_deg: {value: [0, 0, 0], within: 1}
        gyro_bias: {value: [0.0001, 0.0006, 0], within: 0.0003}
    /odom:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /ground_truth:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf_static:
      sound: [transforms, decoding]

- repository: drewbot02341/gps_nav_ws
  path: bag2/bag2_0.db3
  blob: af33b4ab14ca3be2d8055da53f034754de0166b0
  platform: ackermann
  note: A small car follows a route for 124 s, with GPS. No Imu topic.
  streams:
    /vehicle_pose:
      sound: [timing, clock, quaternion, header, heading, decoding]
      seen:
        - {what: jumps, size: two steps of 12°, when: [43.5, 43.9], action: false}
        - {what: orientation_held, size: a quarter of the messages repeat the last value, action: false}
        - {what: heading_off, size: 17° from the GPS course (6° to 26°), action: true, faint: true}
        - {what: gaps, size: '1, of up to 0.35 s', when: [0.9, 1.3], action: false}
        - {what: zero_stamps, size: all, cause: driver, action: true}
    /odometry:
      sound: [timing, clock, quaternion, header, heading, decoding]
      seen:
        - {what: jumps, size: two steps of 12°, when: [43.5, 43.9], action: false}
        - {what: orientation_held, size: a quarter of the messages repeat the last value, action: false}
        - {what: heading_off, size: 17° from the GPS course (6° to 26°), action: true, faint: true}
        - {what: odometry_wrong, size: its position and its yaw rate stay at zero while it drives and turns, cause: odometry, action: true, faint: true}
        - {what: stamps_off, size: '5,700,748 s before the receive time', action: false}
    /gps:
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: '5,700,748 s before the receive time', action: false}

- repository: yousefh112/SESASR_labs
  path: lab_7/ros2_ws/src/lab07_pkg/bags/real_robot/rosbag2_lab07_robot/rosbag2_2026_01_08-17_29_46/rosbag2_2026_01_08-17_29_46_0.db3
  blob: dde665fa19ef497777a53b0ccd0df99b1c8f2f1d
  platform: differential
  note: A TurtleBot 3 drives 7 m. Only odometry.
  streams:
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: 'a yaw rate of 125 rad/s in single messages, where the yaw wraps', when: [43.9, 44.4], cause: odometry, action: true, faint: true}

- repository: Intelwi/mobile_STERO-18Z-Fijalkowski-Stolarz
  path: matlab/proj3/laser_scan/proj3_laser_square_error.bag
  blob: 327b5b00044f7e8c8e6e2ce5ad15a3e5506bf5cc
  platform: differential
  simulated: true
  note: A simulated robot drives a square. Only its true pose.
  streams:
    /gazebo_odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: 'its linear twist is in the world frame, though the child frame is base_link', cause: odometry, action: false}

- repository: mukhe027/catkin_ws
  path: subset.bag
  blob: b4fc513a81eeff0e670d53a615fb8f80f68b0ea4
  platform: multicopter
  simulated: true
  note: A simulated hexacopter's true pose.
  streams:
    /firefly_3/ground_truth/odometry:
      sound: [timing, clock, quaternion, header, turns, decoding]

- repository: nandayvk/EECE5554_Final_Project
  path: analysis/kitti_data_imu.bag
  blob: f4cee9fcaf454a66620230e4d59e6d5af43a871f
  platform: ackermann
  note: A KITTI drive of 530 m, with GPS and two visual odometries.
  streams:
    /kitti/oxts/imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, heading, decoding]
      seen:
        - {what: rotation_delayed, size: the gyro is 0.06 s later than the orientation, action: false}
        - {what: stamps_off, size: 'the gyro is 0.065 s later than the odometry, and the orientation 0.01 s', action: false}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 2.5}
        heading_deg: {value: 0, within: 1}
        gyro_scale: {value: 1, within: 0.01}
        time_offset: {value: -0.01, within: 0.03}
    /kitti/oxts/gps/fix:
      sound: [timing, clock, decoding]
    /rtabmap/odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
    /viso2_ros/pose:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: the age on arrival runs from 0.33 to 0.48 s, action: false}
    /viso2_ros/odometry:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: stamps_off, size: the age on arrival runs from 0.33 to 0.48 s, action: false}
    /rtabmap/localization_pose:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: gaps, size: '2, of up to 13.47 s', when: [8.2, 52.8], cause: by_design, action: false}
        - {what: stops, size: silent for 3.1 s at the start and 0.6 s at the end, cause: by_design, action: false}
        - {what: stamps_off, size: the age on arrival runs from 0.32 to 0.43 s, action: false}

- repository: amifsud/bpf_localization
  path: data/rosbag/lake/2021_07_19_begining.bag
  blob: 4c3b4beba8e6c34dfdc74dd1c1861864ddff70c1
  platform: boat
  note: A small boat on a lake, with a raw IMU at 5 Hz and GPS. The accelerometer reads -g on z; the data cannot say whether the IMU is upside down.
  streams:
    /mag:
      sound: [timing, clock, decoding]
    /fix:
      sound: [timing, clock, decoding]
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, decoding]
      seen:
        - {what: gyro_offset, size: '2.7°/s, mostly on z', cause: gyro_bias, action: true}
        - {what: field_magnitude, size: microtesla in a field for tesla, cause: mag_other, action: true}
        - {what: field_varies, size: 67 to 88 µT, action: true, faint: true}
        - {what: invalid, size: '222 of 222 are zero, without the -1 mark', cause: driver, action: true, faint: true}
        - {what: no_orientation, size: none, cause: by_design, action: false}
      truth:
        gyro_bias: {value: [0.019, 0.007, -0.041], within: 0.008}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}

- repository: amifsud/bpf_localization
  path: data/rosbag/calibration_tests/imu_perturbations_1.bag
  blob: e89386e4a9a7000863f376932c6c3523cc8bd5df
  platform: stationary
  note: A boat's raw IMU on a table that is knocked.
  streams:
    /imu1:
      sound: [timing, clock, quaternion, gyro, accel, header, gravity, field, decoding]
      seen:
        - {what: gyro_offset, size: '2.7°/s, mostly on z', cause: gyro_bias, action: true}
        - {what: field_magnitude, size: microtesla in a field for tesla, cause: mag_other, action: true}
        - {what: invalid, size: '595 of 595 are zero, without the -1 mark', cause: driver, action: true, faint: true}
        - {what: no_orientation, size: none, cause: by_design, action: false}
      truth:
        gyro_bias: {value: [-0.014, -0.014, 0.043], within: 0.001}
    /mag1:
      sound: [timing, clock, decoding]

- repository: amifsud/bpf_localization
  path: data/rosbag/calibration_tests/imu_static_2.bag
  blob: 0df2182bf9286881056e50b082b6f9117e752807
  platform: stationary
  note: A boat's raw IMU at rest.
  streams:
    /imu1:
      sound: [timing, clock, quaternion, gyro, accel, header, gravity, field, decoding]
      seen:
        - {what: gyro_offset, size: '2.7°/s, mostly on z', cause: gyro_bias, action: true}
        - {what: field_magnitude, size: microtesla in a field for tesla, cause: mag_other, action: true}
        - {what: invalid, size: '1144 of 1144 are zero, without the -1 mark', cause: driver, action: true, faint: true}
        - {what: no_orientation, size: none, cause: by_design, action: false}
      truth:
        gyro_bias: {value: [-0.0133, -0.014, 0.043], within: 0.001}
    /mag1:
      sound: [timing, clock, decoding]

- repository: chrispy-chicken/ws4
  path: imu.bag
  blob: 36a14f981355a00779111bbfb30ac45cfdc6efdb
  platform: other
  note: An IMU, tilted by 10°, turns by 170°. Read as (w, x, y, z), its quaternion agrees with the gyro to 1% and with gravity to 2°.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: rotation_differs, size: a turn about z shows as one about x, cause: quaternion_order, action: true, gross: true}
        - {what: gravity_differs, size: 68° in the median, cause: quaternion_order, action: true, gross: true}
      truth:
        gyro_scale: {value: 1, within: 0.03}

- repository: christinad5/bagfiles
  path: saved previous data/IMU_moving_bias.bag
  blob: 4b33a95922d9bc9851b67c567c10c3b3fd2c5456
  platform: handheld
  note: An IMU at 13 Hz, tilted by hand.
  streams:
    /sensor/Imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: bad_frame_id, size: empty, cause: driver, action: true}
      truth:
        gyro_scale: {value: 1, within: 0.04}

- repository: christinad5/bagfiles
  path: down_z.bag
  blob: e2449776ff866a51d857b96246306715f5fb6078
  platform: stationary
  note: An IMU at rest on a table that vibrates.
  streams:
    /sensor/Imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: gyro_noisy, size: 1.4°/s on x, action: false}
        - {what: bad_frame_id, size: empty, cause: driver, action: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.003}

- repository: sail-il/Sail-il2022
  path: run_with_video_2.bag
  blob: ef935c4743209eed382c5cdac418a8012139fcf6
  platform: other
  note: A sailing robot's sensors move at 0.4 m/s for 69 s, with GPS and an EKF. Two computers with different clocks publish odom to base_link.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, header, gravity, decoding]
      seen:
        - {what: accel_magnitude, size: 0.55 m/s², cause: accel_scale, action: true, gross: true}
        - {what: rotation_differs, size: 'the gyro reads 30 times the rate of the orientation or more, as in degrees', cause: gyro_scale, action: true, gross: true}
        - {what: gyro_offset, size: a mean of several rad/s as published, cause: gyro_scale, action: true, faint: true}
        - {what: gyro_noisy, size: about 1 rad/s as published, cause: gyro_scale, action: true, faint: true}
        - {what: jitters, size: '0.7°: the tilt is the accelerometer''s, unfiltered', cause: quaternion_other, action: true, faint: true}
        - {what: stamps_off, size: '20,880 s ahead of the receive time and of a second computer', cause: clock, action: true}
    /odometry/filtered:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: '20,880 s ahead of the receive time and of a second computer', cause: clock, action: true}
        - {what: jitters, size: about 0.4° on each axis between samples, action: false}
    /tf:map:odom:
      seen:
        - {what: jumps, size: corrections of 11°, cause: estimator, action: false}
        - {what: orientation_held, size: sent at 400 Hz, cause: by_design, action: false}
        - {what: repeated_stamps, size: 13078 of 35253, action: false}
    /tf:odom:base_link:
      seen:
        - {what: backward_stamps, size: 'by 20,881 s, 30 times a second', cause: two_publishers, action: true}
        - {what: gaps, size: 'of 20,881 s, between the two clocks', cause: two_publishers, action: true, faint: true}
        - {what: jumps, size: '50° to 131°, back and forth', cause: two_publishers, action: true, gross: true}
        - {what: jitters, size: two values alternate, cause: two_publishers, action: true, faint: true}
        - {what: stamps_off, size: 'one publisher is 20,880 s ahead', cause: clock, action: true, faint: true}
        - {what: orientation_held, size: sent at 400 Hz, cause: by_design, action: false}
        - {what: repeated_stamps, size: 12552 of 37320, action: false}
    /tf:plane:imu_link:
      seen:
        - {what: stamps_off, size: '20,880 s ahead of the receive time and of a second computer', cause: clock, action: true}
        - {what: jitters, size: about 0.7° on each axis between samples, action: false}
    /ublox/fix:
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: '20,880 s ahead of the receive time and of a second computer', cause: clock, action: true}
    /odometry/gps:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: '20,880 s ahead of the receive time and of a second computer', cause: clock, action: true}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
    /tf_static:
      sound: [transforms, decoding]

- repository: sail-il/Sail-il2022
  path: run_with_video_1.bag
  blob: c51a01e602be1d157ed43989c871e3b7282c386d
  platform: other
  note: A sailing robot's sensors move at 0.4 m/s for 32 s, with GPS and an EKF. Two computers with different clocks publish odom to base_link.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, header, gravity, decoding]
      seen:
        - {what: accel_magnitude, size: 0.55 m/s², cause: accel_scale, action: true, gross: true}
        - {what: rotation_differs, size: 'the gyro reads 30 times the rate of the orientation or more, as in degrees', cause: gyro_scale, action: true, gross: true}
        - {what: gyro_offset, size: a mean of several rad/s as published, cause: gyro_scale, action: true, faint: true}
        - {what: gyro_noisy, size: about 1 rad/s as published, cause: gyro_scale, action: true, faint: true}
        - {what: jitters, size: '0.7°: the tilt is the accelerometer''s, unfiltered', cause: quaternion_other, action: true, faint: true}
        - {what: stamps_off, size: '20,880 s ahead of the receive time and of a second computer', cause: clock, action: true}
    /odometry/filtered:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: '20,880 s ahead of the receive time and of a second computer', cause: clock, action: true}
        - {what: jitters, size: about 0.4° on each axis between samples, action: false}
    /tf:odom:base_link:
      seen:
        - {what: backward_stamps, size: 'by 20,881 s, 30 times a second', cause: two_publishers, action: true}
        - {what: gaps, size: 'of 20,881 s, between the two clocks', cause: two_publishers, action: true, faint: true}
        - {what: jumps, size: '50° to 131°, back and forth', cause: two_publishers, action: true, gross: true}
        - {what: jitters, size: two values alternate, cause: two_publishers, action: true, faint: true}
        - {what: stamps_off, size: 'one publisher is 20,880 s ahead', cause: clock, action: true, faint: true}
        - {what: orientation_held, size: sent at 400 Hz, cause: by_design, action: false}
        - {what: repeated_stamps, size: 5812 of 17157, action: false}
    /tf:map:odom:
      seen:
        - {what: jumps, size: corrections of 11°, cause: estimator, action: false}
        - {what: orientation_held, size: sent at 400 Hz, cause: by_design, action: false}
        - {what: repeated_stamps, size: 6017 of 16205, action: false}
    /tf:plane:imu_link:
      seen:
        - {what: stamps_off, size: '20,880 s ahead of the receive time and of a second computer', cause: clock, action: true}
        - {what: jitters, size: about 0.8° on each axis between samples, action: false}
    /ublox/fix:
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: '20,880 s ahead of the receive time and of a second computer', cause: clock, action: true}
    /odometry/gps:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: '20,880 s ahead of the receive time and of a second computer', cause: clock, action: true}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
    /tf_static:
      sound: [transforms, decoding]

- repository: BYU-FRoSt-Lab/cougars-ros2
  path: SO_lastbag_mcap/SO_lastbag_mcap_0.mcap
  blob: 54997fe0fdfde4806ec59787a6d5aa41dade6c74
  platform: underwater
  note: An AUV, 120 s, with its modem's IMU and a DVL. Recorded from a replay.
  streams:
    /coug2/depth_data:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: '514,944 s before the receive time', action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
        - {what: bad_frame_id, size: empty, cause: driver, action: false}
    /coug2/dvl/dead_reckoning:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: '514,944 s before the receive time', action: false}
    /coug2/dvl/dr_global:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: '514,944 s before the receive time', action: false}
    /coug2/modem_imu:
      sound: [timing, clock, quaternion, accel, header, gravity, decoding]
      seen:
        - {what: rotation_differs, size: the gyro reads 15 to 30 times the rate of the orientation, cause: gyro_scale, action: true, gross: true}
        - {what: gyro_offset, size: a mean of 1 to 3 rad/s as published, action: true, faint: true}
        - {what: orientation_held, size: a sixth of the messages repeat the last value, action: false}
        - {what: zero_stamps, size: all, cause: driver, action: true}
        - {what: bad_frame_id, size: empty, cause: driver, action: true}
    /coug2/fix:
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: '514,944 s before the receive time', action: false}
    /coug2/gps_odom:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stops, size: silent for 0.1 s at the start and 119.4 s at the end, action: false}
        - {what: stamps_off, size: '514,944 s before the receive time', action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /coug2/odom:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stops, size: silent for 1.3 s at the start and 117.8 s at the end, action: false}
        - {what: stamps_off, size: '514,944 s before the receive time', action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
        - {what: bad_covariance, size: in 3 of 3, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stamps_off, size: '514,944 s before the receive time', action: false}
    /tf_static:
      sound: [transforms, decoding]

- repository: BYU-FRoSt-Lab/cougars-ros2
  path: SO_bag/SO_bag_0.mcap
  blob: ee739822482112a1e8944c4d8d93f065821b6841
  platform: underwater
  note: An AUV, 20 s, with its modem's IMU and a DVL. Recorded from a replay.
  streams:
    /coug2/modem_imu:
      sound: [timing, clock, quaternion, accel, header, gravity, decoding]
      seen:
        - {what: rotation_differs, size: the gyro reads 15 to 30 times the rate of the orientation, cause: gyro_scale, action: true, gross: true}
        - {what: gyro_offset, size: a mean of 1 to 3 rad/s as published, action: true, faint: true}
        - {what: orientation_held, size: a sixth of the messages repeat the last value, action: false}
        - {what: stops, size: silent for 4.3 s at the start and 0.0 s at the end, action: false}
        - {what: zero_stamps, size: all, cause: driver, action: true}
        - {what: jitters, size: about 0.3° on each axis between samples, action: false}
        - {what: bad_frame_id, size: empty, cause: driver, action: true}
    /coug2/dvl/dead_reckoning:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stops, size: silent for 4.3 s at the start and 0.2 s at the end, action: false}
        - {what: stamps_off, size: '515,220 s before the receive time', action: false}
    /coug2/depth_data:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stops, size: silent for 5.1 s at the start and 0.0 s at the end, action: false}
        - {what: stamps_off, size: '515,220 s before the receive time', action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
        - {what: bad_frame_id, size: empty, cause: driver, action: false}
    /coug2/dvl/dr_global:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stops, size: silent for 5.2 s at the start and 0.2 s at the end, action: false}
        - {what: stamps_off, size: '515,220 s before the receive time', action: false}
    /coug2/gps_odom:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: gaps, size: '1, of up to 3.04 s', when: [7.2, 10.2], action: false}
        - {what: stops, size: silent for 7.2 s at the start and 11.0 s at the end, action: false}
        - {what: stamps_off, size: '515,220 s before the receive time', action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /coug2/fix:
      sound: [timing, clock, decoding]
      seen:
        - {what: stops, size: silent for 8.1 s at the start and 0.4 s at the end, action: false}
        - {what: stamps_off, size: '515,220 s before the receive time', action: false}
    /coug2/odom:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stops, size: silent for 10.3 s at the start and 9.4 s at the end, action: false}
        - {what: stamps_off, size: '515,220 s before the receive time', action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
        - {what: bad_covariance, size: in 3 of 3, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stops, size: silent for 4.3 s at the start and 0.0 s at the end, action: false}
        - {what: stamps_off, size: '515,220 s before the receive time', action: false}
    /tf_static:
      sound: [transforms, decoding]

- repository: BYU-FRoSt-Lab/cougars-ros2
  path: cleaned_up_bag/rosbag2_2024_09_04-17_15_57_0.db3
  blob: 310a477a2e9cfed815fc96a77aff1d79ca2590c1
  platform: underwater
  note: An AUV goes 40 m and back, with its modem's orientation and a DVL. Recorded from a replay.
  streams:
    /modem_imu:
      sound: [timing, clock, header, decoding]
      seen:
        - {what: gyro_dead, size: 'all zero, without the -1 mark', cause: driver, action: true}
        - {what: accel_dead, size: 'all zero, without the -1 mark', cause: driver, action: true}
        - {what: turns_differ, size: it turns the other way from the DVL's dead reckoning, action: true, faint: true}
        - {what: stamps_off, size: '538,055 s before the receive time', action: false}
        - {what: jitters, size: about 0.5° on each axis between samples, action: false}
        - {what: bad_frame_id, size: empty, cause: driver, action: true}
    /dvl_dead_reckoning:
      sound: [timing, clock, header, decoding]
      seen:
        - {what: stamps_off, size: '538,055 s before the receive time', action: false}
    /depth_data:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: '538,055 s before the receive time', action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /gps_odom:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: '538,055 s before the receive time', action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
        - {what: bad_covariance, size: in 7 of 204, action: false}

- repository: KuanDai0123/IMU_CAMERA_Time-synchronization
  path: output.bag
  blob: 3ab542156fd44a6cbc1694a6da22f6a6de460d73
  platform: stationary
  note: An Xsens at rest on its side, at 400 Hz.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      truth:
        gyro_bias: {value: [0, -0.0004, 0.0008], within: 0.0004}

- repository: locusrobotics/fuse
  path: fuse_tutorials/data/turtlebot3.bag
  blob: 4a885e93244f864d070df67df2a102a13f9a3a81
  platform: differential
  simulated: true
  note: A simulated TurtleBot 3 drives 25 m.
  streams:
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, decoding]
      seen:
        - {what: accel_magnitude, size: near 0 at rest, cause: gravity_removed, action: true}
        - {what: gravity_differs, size: the accelerometer holds no gravity, cause: gravity_removed, action: true, faint: true}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 1}
        gyro_bias: {value: [0, 0, 0], within: 0.0005}
        gyro_scale: {value: 1, within: 0.01}
        time_offset: {value: 0, within: 0.01}

- repository: spacSpec/juwanslave
  path: debug.bag
  blob: 8acc36eb2dd6fcc856c2ea8af11eb0569ed11b6a
  platform: differential
  note: A cart with a Madgwick filter, odometry and AMCL.
  streams:
    /amcl_pose:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: jumps, size: 18°, when: [13.8, 14], cause: estimator, action: false}
        - {what: gaps, size: '2, of up to 29.37 s', when: [0.0, 23.8], cause: by_design, action: false}
        - {what: stops, size: silent for 0.0 s at the start and 11.9 s at the end, cause: by_design, action: false}
        - {what: stamps_off, size: the age on arrival runs from 0.13 to 0.58 s, action: false}
    /tf:/base_footprint:/imu_raw:
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:/base_footprint:/laser_frame:
      seen:
        - {what: frozen, size: constant, cause: by_design, action: false}
    /tf:odom:base_footprint:
      seen:
        - {what: stamps_off, size: the age on arrival runs from -0.00 to 0.27 s, action: false}
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: turns_differ, size: its yaw rate is the gyro's divided by about 60, cause: odometry, action: true}
    /tf:base_footprint:imu_link:
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /imu/data_filtered:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, decoding]
      seen:
        - {what: accel_magnitude, size: '1.00: in g', cause: accel_scale, action: true}
        - {what: jitters, size: roll and pitch alternate by about 1° at rest, cause: quaternion_other, action: true, faint: true}
        - {what: turns_differ, size: the odometry turns 0.016 times as far as the gyro, cause: odometry, action: true}
        - {what: mount_differs, size: 'the forward acceleration shows on the IMU''s -y: a yaw of 89 ± 6°, where TF has 0', action: true, faint: true}
        - {what: stamps_off, size: '0.05 to 0.08 s later than the odometry, and up to 0.3 s old', action: false}
        - {what: gyro_noisy, size: 3°/s of vibration while it drives, cause: motion, action: false}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.001}
    /tf:base_footprint:base_up:
      seen:
        - {what: gaps, size: '2, of up to 0.60 s', when: [12.4, 53.7], action: false}
        - {what: stamps_off, size: the age on arrival runs from 0.01 to 0.34 s, action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:map:odom:
      seen:
        - {what: jumps, size: 18°, when: [13.8, 14], cause: estimator, action: false}
        - {what: orientation_held, size: between updates, cause: by_design, action: false}
        - {what: stamps_off, size: dated 1.9 s ahead by AMCL, cause: by_design, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]

- repository: vbarcena2020/abitobot
  path: rosbag/rosbag2_2025_05_09-18_01_02_0.mcap
  blob: 5998e6d297c72f6494227e3cc8fd50d61b8cc4cf
  platform: skid_steer
  simulated: true
  note: A simulated rover with an arm. Only its IMU.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: accel_noisy, size: contact peaks of 54 m/s², cause: motion, action: false}
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0003}
        gyro_scale: {value: 1, within: 0.02}

- repository: Drexel-Intro-To-Robotics/lab2-3-team-6
  path: goal.bag
  blob: cae553ebc61acc500f37f218e12b4a9d948db99e
  platform: differential
  note: A TurtleBot 3 under ROS 1 drives to a goal.
  streams:
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: one speed of 1.35 m/s, when: [28.4, 28.6], action: false}
        - {what: stamps_off, size: the age on arrival runs from -0.05 to 0.93 s, action: false}
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, decoding]
      seen:
        - {what: readings_held, size: a quarter of the messages repeat the last, cause: driver, action: false}
        - {what: orientation_held, size: a quarter of the messages repeat the last, cause: driver, action: false}
        - {what: gyro_dead, size: 'exactly zero at rest: a dead band', cause: by_design, action: false}
        - {what: gaps, size: '1, of up to 0.71 s', when: [6.3, 7.0], action: false}
        - {what: backward_stamps, size: '4, by up to 0.038 s', action: false}
        - {what: stamps_off, size: the age on arrival runs from -0.04 to 2.67 s, action: false}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 5}
        gyro_bias: {value: [0, 0, 0], within: 0.002}
        gyro_scale: {value: 1, within: 0.02}
        time_offset: {value: 0, within: 0.025}

- repository: Drexel-Intro-To-Robotics/lab2-3-team-6
  path: circle.bag
  blob: 4c78d0eb36c9eea4c52629b8e582a038bcd0f265
  platform: differential
  note: A TurtleBot 3 under ROS 1 drives an arc.
  streams:
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, decoding]
      seen:
        - {what: readings_held, size: a quarter of the messages repeat the last, cause: driver, action: false}
        - {what: orientation_held, size: a quarter of the messages repeat the last, cause: driver, action: false}
        - {what: gyro_dead, size: 'exactly zero at rest: a dead band', cause: by_design, action: false}
        - {what: backward_stamps, size: '5, by up to 0.027 s', action: false}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 5}
        gyro_bias: {value: [0, 0, 0], within: 0.002}
        gyro_scale: {value: 1, within: 0.02}
        time_offset: {value: 0, within: 0.025}

- repository: freecode23/EECE5554
  path: lab5/data/circle/circle_imu.bag
  blob: 07aa8c68066c9144ae99cf163bb0c072cb821df7
  platform: ackermann
  note: A car drives five circles with a VN-100 in a custom message.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: field_magnitude, size: gauss in a field for tesla, cause: mag_other, action: true}
        - {what: field_varies, size: '0.14 to 0.39 gauss, off-centre', cause: mag_iron, action: true}
        - {what: heading_drifts, size: 2.7°/min at rest, action: false}
        - {what: mount_differs, size: 'z points down, with no TF', cause: world_frame, action: true, faint: true}
        - {what: zero_stamps, size: only in the nested Imu's header; the outer header is right, cause: driver, action: false}
        - {what: bad_frame_id, size: empty only in the nested Imu's header, cause: driver, action: false}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0005}
        gyro_scale: {value: 1, within: 0.01}

- repository: freecode23/EECE5554
  path: imu/data/calibration_circle/calibration_circle.bag
  blob: 63ace29295c8bec6ca18fb638dfa9edb16eb9acf
  platform: handheld
  note: A walk in a circle with a VN-100 in a custom message.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: field_magnitude, size: gauss in a field for tesla, cause: mag_other, action: true}
        - {what: field_varies, size: 0.29 to 0.40 gauss, action: true, faint: true}
        - {what: zero_stamps, size: only in the nested Imu's header; the outer header is right, cause: driver, action: false}
        - {what: bad_frame_id, size: empty only in the nested Imu's header, cause: driver, action: false}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.002}
        gyro_scale: {value: 1, within: 0.02}

- repository: freecode23/EECE5554
  path: imu/data/calibration_square/calibration_square.bag
  blob: ae87e29f7a2d6b55701d58cb0f030d53abc4b31f
  platform: handheld
  note: A walk in a square with a VN-100 in a custom message.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: gravity_differs, size: a further 31° in the median; at the start it gives a pitch of 87° for a level sensor, action: true, gross: true}
        - {what: lock, size: the reported pitch reaches 89.7°, when: [0, 1.2], action: false}
        - {what: field_magnitude, size: gauss in a field for tesla, cause: mag_other, action: true}
        - {what: field_varies, size: 0.27 to 0.45 gauss, action: true, faint: true}
        - {what: zero_stamps, size: only in the nested Imu's header; the outer header is right, cause: driver, action: false}
        - {what: bad_frame_id, size: empty only in the nested Imu's header, cause: driver, action: false}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.003}
        gyro_scale: {value: 1, within: 0.02}

- repository: freecode23/EECE5554
  path: integration_ws/data/circle_imu/circle_imu.bag
  blob: 7a89a9e85775c3edcb4b02aa56df9eaba9d83541
  platform: stationary
  note: A VN-100 at rest on its back, in a custom message.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED', cause: world_frame, action: true, gross: true}
        - {what: field_magnitude, size: gauss in a field for tesla, cause: mag_other, action: true}
        - {what: zero_stamps, size: only in the nested Imu's header; the outer header is right, cause: driver, action: false}
        - {what: bad_frame_id, size: empty only in the nested Imu's header, cause: driver, action: false}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0003}

- repository: LongStart/pyproj
  path: thesis_img/imu_encoder/bags/2019-01-05-09-54-03.bag
  blob: ce11197347c99ffde4f32657668030ec16845cc4
  platform: handheld
  note: A raw IMU is rocked about x, beside a pose of the same motion.
  streams:
    /imu_puber:
      sound: [timing, clock, quaternion, gyro, header, gravity, decoding]
      seen:
        - {what: accel_magnitude, size: '1,539: raw counts', cause: accel_scale, action: true, gross: true}
        - {what: gyro_differs_from_gravity, size: the gyro's tilting is a fifth of the accelerometer's and of the pose's, cause: gyro_scale, action: true, gross: true}
        - {what: invalid, size: '1425 of 1425 are zero, without the -1 mark', cause: driver, action: true, faint: true}
        - {what: no_orientation, size: none, cause: by_design, action: false}
      truth:
        gyro_scale: {value: 0.2, within: 0.03}
    /pose_puber:
      sound: [timing, clock, quaternion, header, decoding]

- repository: UNITA2025/gps_imu_ws
  path: 13_09_16_july/13_09_16_july_0.db3
  blob: 16afc1d155ae1fed4841217e76b0919f5fcd1940
  platform: ackermann
  note: A parked cart with a UM7 and RTK GPS, 329 s.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: gravity_differs, size: 119° in the median, action: true, gross: true}
        - {what: rotation_differs, size: the roll turns by 240° while the gyro and the accelerometer are still, action: true, gross: true}
        - {what: heading_drifts, size: '44°/min about the x axis, at rest', action: true}
      truth:
        gyro_bias: {value: [-0.0014, -0.001, -0.0005], within: 0.0005}
    /gps/fix:
      sound: [timing, clock, decoding]

- repository: UNITA2025/gps_imu_ws
  path: normal_driving/normal_driving.db3
  blob: b51d737d446b4ee257518d0597962af903947761
  platform: ackermann
  note: A cart with a UM7 and RTK GPS. The IMU stops after 99 of 170 s.
  streams:
    /imu/data:
      sound: [timing, clock, gyro, accel, header, rotation, gravity, mount, decoding]
      seen:
        - {what: stops, size: 'silent for the last 71 s, while the GPS goes on', when: [99, 170], action: true, gross: true}
        - {what: gravity_differs, size: 92° in the median, action: true, gross: true}
        - {what: rotation_differs, size: a turn about z shows as one about x, action: true, gross: true}
        - {what: heading_off, size: the yaw does not follow the GPS course, action: true, faint: true}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 6}
        gyro_bias: {value: [-0.0008, -0.0004, -0.0001], within: 0.001}
        gyro_scale: {value: 1, within: 0.08}
    /gps/fix:
      sound: [timing, clock, decoding]
      seen:
        - {what: stops, size: silent for 2.4 s at the start and 0.0 s at the end, action: false}

- repository: UNITA2025/gps_imu_ws
  path: test_set/08_07-12_33_29_imu_ok_ver/rosbag2_2025_08_07-12_33_29_0.db3
  blob: ae34dd5535587e6fd245d6012f786fa648dedd7f
  platform: ackermann
  note: A cart drives two laps of a square in 216 s, with a UM7 and RTK GPS. Both sensors are republished on second topics.
  streams:
    /fix:
      sound: [timing, clock, decoding]
    /gps/fix:
      sound: [timing, clock, decoding]
    /imu/data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, heading, decoding]
      seen:
        - {what: rotation_differs, size: the gyro's y and z have the other sign, cause: body_frame, action: true, gross: true}
        - {what: gravity_differs, size: '173°: the vectors are FRD, and the quaternion is FLU', cause: body_frame, action: true, gross: true}
        - {what: gravity_differs, size: 'a further 6° to 7°, fixed in the world', action: true, faint: true}
        - {what: heading_off, size: 'about 90° from the GPS course: the yaw counts from north', cause: world_frame, action: true, gross: true}
        - {what: mount_differs, size: 'the vectors'' z points down, with no TF', cause: body_frame, action: true, faint: true}
        - {what: heading_bent, size: the offset from the GPS course varies by 10°, action: false}
        - {what: heading_drifts, size: 1.4°/min at rest, action: false}
      truth:
        gyro_bias: {value: [-0.0035, 0.0043, 0.0011], within: 0.001}
        gyro_scale: {value: 1, within: 0.05}
    /imure/data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, heading, decoding]
      seen:
        - {what: rotation_differs, size: the gyro's y and z have the other sign, cause: body_frame, action: true, gross: true}
        - {what: gravity_differs, size: '173°: the vectors are FRD, and the quaternion is FLU', cause: body_frame, action: true, gross: true}
        - {what: gravity_differs, size: 'a further 6° to 7°, fixed in the world', action: true, faint: true}
        - {what: heading_off, size: 'about 90° from the GPS course: the yaw counts from north', cause: world_frame, action: true, gross: true}
        - {what: mount_differs, size: 'the vectors'' z points down, with no TF', cause: body_frame, action: true, faint: true}
        - {what: heading_bent, size: the offset from the GPS course varies by 10°, action: false}
        - {what: heading_drifts, size: 1.4°/min at rest, action: false}
      truth:
        gyro_bias: {value: [-0.0035, 0.0043, 0.0011], within: 0.001}
        gyro_scale: {value: 1, within: 0.05}

- repository: UNITA2025/gps_imu_ws
  path: test_set/rosbag2_2025_08_18-19_05_28/rosbag2_2025_08_18-19_05_28_0.db3
  blob: bd593c8a395c898ac6bc6e67af29ee2de9b961ec
  platform: ackermann
  note: A cart drives 162 s on a road, with a UM7 and RTK GPS.
  streams:
    /imure/data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, heading, decoding]
      seen:
        - {what: rotation_differs, size: the gyro's y and z have the other sign, cause: body_frame, action: true, gross: true}
        - {what: gravity_differs, size: '173°: the vectors are FRD, and the quaternion is FLU', cause: body_frame, action: true, gross: true}
        - {what: gravity_differs, size: 'a further 6° to 7°, fixed in the world', action: true, faint: true}
        - {what: heading_off, size: 'about 90° from the GPS course: the yaw counts from north', cause: world_frame, action: true, gross: true}
        - {what: mount_differs, size: 'the vectors'' z points down, with no TF', cause: body_frame, action: true, faint: true}
        - {what: heading_bent, size: the offset from the GPS course varies by 10°, action: false}
        - {what: heading_drifts, size: 7.5°/min at rest, action: false}
      truth:
        gyro_bias: {value: [0, -0.0005, -0.0002], within: 0.001}
        gyro_scale: {value: 1, within: 0.05}
    /gps/fix:
      sound: [timing, clock, decoding]

- repository: sonia-auv/matlab
  path: Extraction/rosbag2mat/test_20151114/data_test_imu_dvl_depth.bag
  blob: 4e49b544bc3de91b043b0d9c7ce833f5d9335c1b
  platform: underwater
  note: An AUV in a pool, 191 s.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: gyro_offset, size: 1.1°/s on y, cause: gyro_bias, action: true}
        - {what: gravity_differs, size: '3.7° of pitch, steady', action: true, faint: true}
        - {what: heading_bent, size: about 8° against the gyro, action: true, faint: true}
      truth:
        gyro_bias: {value: [0.003, 0.02, 0.001], within: 0.004}
        gyro_scale: {value: 1, within: 0.03}

- repository: sonia-auv/matlab
  path: Extraction/rosbag2mat/test_20151114/data_test_imu_dvl.bag
  blob: 0727cd6051f7290fa6bc756f69dc83b651ae4a57
  platform: underwater
  note: An AUV in a pool, 188 s.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, accel, header, gravity, decoding]
      seen:
        - {what: heading_drifts, size: 2.9°/s against the gyro, action: true}
        - {what: rotation_differs, size: the yaw rate differs from the gyro's by a steady 2.9°/s, action: true, faint: true}
      truth:
        gyro_scale: {value: 1, within: 0.03}

- repository: sonia-auv/matlab
  path: Extraction/rosbag2mat/test_20160319/new_bag.bag
  blob: 8d56f021733b41fe9cb761f73546639152410b3d
  platform: underwater
  note: An AUV's IMU with a broken stamp.
  streams:
    /provider_imu/imu:
      sound: [timing, clock, quaternion, accel, header, decoding]
      seen:
        - {what: stamps_off, size: 'the stamps cover 17.5 s of 62 s, and end 46 s behind', cause: clock, action: true}
        - {what: gaps, size: 41 steps of up to 0.52 s between runs of stamps 32 µs apart; the messages arrive evenly, cause: clock, action: true, faint: true}
        - {what: frozen, size: 'always (1, 0, 0, 0) as x, y, z, w, while the sensor turns', cause: driver, action: true, gross: true}
        - {what: no_orientation, size: a placeholder, cause: driver, action: true, faint: true}
        - {what: gravity_differs, size: 178°, cause: driver, action: true, faint: true}
        - {what: rotation_differs, size: the orientation does not move, cause: driver, action: true, faint: true}
    /provider_imu/magnetic_field:
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: 'the stamps cover 17.5 s of 62 s, and end 46 s behind', cause: clock, action: true}
        - {what: gaps, size: 41 steps of up to 0.52 s between runs of stamps 32 µs apart; the messages arrive evenly, cause: clock, action: true, faint: true}

- repository: trinityli/me597_lab2
  path: rosbag2_2024_02_29-21_32_16/rosbag2_2024_02_29-21_32_16_0.db3
  blob: 1adee8a249c65db0346857221db03fe1779ec25d
  platform: differential
  note: A TurtleBot 4 drives 4 m, and is lifted at the end.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, decoding]
      seen:
        - {what: accel_magnitude, size: near 0 at rest, cause: gravity_removed, action: true}
        - {what: gravity_differs, size: the accelerometer holds no gravity, cause: gravity_removed, action: true, faint: true}
        - {what: stamps_off, size: the age on arrival runs from 0.01 to 0.26 s, action: false}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 5}
        gyro_bias: {value: [0, 0, 0], within: 0.0005}
        gyro_scale: {value: 1, within: 0.02}
        time_offset: {value: 0, within: 0.02}
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: a reset of the position gives one speed of -40 m/s, when: [10.3, 10.5], cause: estimator, action: false}
        - {what: stamps_off, size: the age on arrival runs from 0.02 to 0.27 s, action: false}

- repository: trinityli/me597_lab2
  path: rosbag2_2024_02_29-21_29_04/rosbag2_2024_02_29-21_29_04_0.db3
  blob: 7caebc0f10cc685f727fd6dfe3912c52ccee49ff
  platform: differential
  note: A TurtleBot 4 drives 2.5 m.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, decoding]
      seen:
        - {what: accel_magnitude, size: near 0 at rest, cause: gravity_removed, action: true}
        - {what: gravity_differs, size: the accelerometer holds no gravity, cause: gravity_removed, action: true, faint: true}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 5}
        gyro_bias: {value: [0, 0, 0], within: 0.0005}
        gyro_scale: {value: 1, within: 0.02}
        time_offset: {value: 0, within: 0.02}
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]

- repository: Jacopo-oranneZ/SESASR-LAB
  path: lab03_pkg/recordings/rosbag2_2025_11_06-17_30_33/rosbag2_2025_11_06-17_30_33_0.db3
  blob: 7d6b034ae56a567308c3d6cc94d65a4d2be49ac4
  platform: differential
  note: A TurtleBot 3 loses messages and is picked up. From 30.8 s its IMU repeats one message with new stamps.
  streams:
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: field_dead, size: 'the magnetometer topic holds only zeros, as on every such robot', cause: driver, action: false}
        - {what: accel_magnitude, size: 10.27 m/s² at rest, action: false}
        - {what: frozen, size: for the last 32 s, when: [30.8, 63.3], cause: driver, action: true, gross: true}
        - {what: gyro_dead, size: 'stuck at (0.004, -0.082, 0.022)', when: [30.8, 63.3], cause: driver, action: true, gross: true}
        - {what: accel_dead, size: stuck, when: [30.8, 63.3], cause: driver, action: true, gross: true}
        - {what: readings_held, size: for the last 32 s, when: [30.8, 63.3], cause: driver, action: true, faint: true}
        - {what: gyro_offset, size: the stuck value is 4.9°/s, when: [30.8, 63.3], cause: driver, action: true, faint: true}
        - {what: rotation_differs, size: 'the stuck gyro turns, and the orientation does not', when: [30.8, 63.3], cause: driver, action: true, faint: true}
        - {what: gaps, size: '10, of up to 4.26 s', when: [10.7, 37.3], action: true}
        - {what: stamps_off, size: the age on arrival runs from -0.30 to 2.24 s, action: false}
      truth:
        gyro_scale: {value: 1, within: 0.04}
    /magnetic_field:
      sound: [timing, clock, decoding]
      seen:
        - {what: gaps, size: '10, of up to 4.26 s', when: [10.7, 37.3], action: true}
        - {what: stamps_off, size: the age on arrival runs from -0.30 to 2.40 s, action: false}
    /tf:odom:base_footprint:
      seen:
        - {what: frozen, size: it takes its yaw from the frozen IMU, when: [30.8, 63.3], cause: driver, action: false}
        - {what: gaps, size: '10, of up to 4.26 s', when: [10.7, 37.6], action: true}
        - {what: stamps_off, size: the age on arrival runs from -0.30 to 2.46 s, action: false}
    /odom:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: odometry_wrong, size: 'a yaw rate of 124 rad/s in single messages, where the yaw wraps', when: [24.2, 24.4], cause: odometry, action: true, faint: true}
        - {what: frozen, size: it takes its yaw from the frozen IMU, when: [30.8, 63.3], cause: driver, action: false}
        - {what: gaps, size: '10, of up to 4.26 s', when: [10.7, 37.6], action: true}
        - {what: stamps_off, size: the age on arrival runs from -0.30 to 2.46 s, action: false}
    /tf:base_link:wheel_left_link:
      seen:
        - {what: gaps, size: '8, of up to 4.31 s', when: [10.7, 37.4], action: true}
        - {what: stamps_off, size: the age on arrival runs from -0.30 to 2.13 s, action: false}
        - {what: lock, size: the pitch reaches 89.5°, when: [10.7, 25.9], cause: motion, action: false}
    /tf:base_link:wheel_right_link:
      seen:
        - {what: gaps, size: '8, of up to 4.31 s', when: [10.7, 37.4], action: true}
        - {what: stamps_off, size: the age on arrival runs from -0.30 to 2.13 s, action: false}
        - {what: lock, size: the pitch reaches 89.3°, when: [10.7, 63.2], cause: motion, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
    /tf_static:
      sound: [transforms, decoding]

- repository: Jacopo-oranneZ/SESASR-LAB
  path: lab03_pkg/recordings/rosbag2_2025_11_06-17_25_46/rosbag2_2025_11_06-17_25_46_0.db3
  blob: 038ecaad62c1a38411b295d3ce82d40635bbfda7
  platform: differential
  note: A TurtleBot 3 drives and is turned by hand.
  streams:
    /magnetic_field:
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: the age on arrival runs from -0.30 to -0.15 s, action: false}
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, turns, mount, decoding]
      seen:
        - {what: field_dead, size: 'the magnetometer topic holds only zeros, as on every such robot', cause: driver, action: false}
        - {what: accel_magnitude, size: 10.24 m/s² at rest, action: false}
        - {what: heading_drifts, size: 9°/min in 3 s of rest, action: false}
        - {what: stamps_off, size: the age on arrival runs from -0.30 to -0.15 s, action: false}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 3}
        gyro_bias: {value: [0, 0, 0], within: 0.002}
        gyro_scale: {value: 1, within: 0.02}
        time_offset: {value: 0, within: 0.025}
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: 'a yaw rate of 124 rad/s in single messages, where the yaw wraps', when: [45.5, 46.7], cause: odometry, action: true, faint: true}
        - {what: stamps_off, size: the age on arrival runs from -0.30 to -0.15 s, action: false}
    /tf:base_link:wheel_left_link:
      seen:
        - {what: lock, size: the pitch reaches 89.6°, when: [23.8, 45.3], cause: motion, action: false}
    /tf:base_link:wheel_right_link:
      seen:
        - {what: lock, size: the pitch reaches 90.0°, when: [24.0, 47.2], cause: motion, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stamps_off, size: the age on arrival runs from -0.30 to -0.15 s, action: false}
    /tf_static:
      sound: [transforms, decoding]

- repository: Jacopo-oranneZ/SESASR-LAB
  path: lab03_pkg/recordings/rosbag2_2025_11_06-16_53_28/rosbag2_2025_11_06-16_53_28_0.db3
  blob: 5b5a8200c4516599d27242805262ebb9d3574cef
  platform: differential
  note: A TurtleBot 3 drives and is turned by hand.
  streams:
    /tf:base_link:wheel_left_link:
      seen:
        - {what: stamps_off, size: the age on arrival runs from 0.04 to 0.68 s, action: false}
        - {what: lock, size: the pitch reaches 89.9°, when: [14.8, 44.7], cause: motion, action: false}
    /tf:base_link:wheel_right_link:
      seen:
        - {what: stamps_off, size: the age on arrival runs from 0.04 to 0.68 s, action: false}
        - {what: lock, size: the pitch reaches 89.9°, when: [14.8, 45.7], cause: motion, action: false}
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, turns, mount, decoding]
      seen:
        - {what: field_dead, size: 'the magnetometer topic holds only zeros, as on every such robot', cause: driver, action: false}
        - {what: accel_magnitude, size: 10.25 m/s² at rest, action: false}
        - {what: stamps_off, size: the age on arrival runs from 0.04 to 0.65 s, action: false}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 3}
        gyro_bias: {value: [0, 0, 0], within: 0.002}
        gyro_scale: {value: 1, within: 0.02}
        time_offset: {value: 0, within: 0.025}
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: 'a yaw rate of 125 rad/s in single messages, where the yaw wraps', cause: odometry, action: true, faint: true}
        - {what: stamps_off, size: the age on arrival runs from 0.04 to 0.67 s, action: false}
    /tf:odom:base_footprint:
      seen:
        - {what: stamps_off, size: the age on arrival runs from 0.04 to 0.67 s, action: false}
    /magnetic_field:
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: the age on arrival runs from 0.04 to 0.65 s, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
    /tf_static:
      sound: [transforms, decoding]

- repository: Jacopo-oranneZ/SESASR-LAB
  path: lab04_pkg/read_data/rosbag2_2025_11_20-19_18_06/rosbag2_2025_11_20-19_18_06_0.db3
  blob: 274a34664a557a9d0652fc6eed0524da2d214320
  platform: differential
  simulated: true
  note: A simulated TurtleBot 3 drives 1.2 m straight.
  streams:
    /tf:base_link:wheel_left_link:
      seen:
        - {what: lock, size: the pitch reaches 89.6°, when: [5.4, 16.9], cause: motion, action: false}
    /tf:base_link:wheel_right_link:
      seen:
        - {what: lock, size: the pitch reaches 88.7°, when: [5.4, 16.9], cause: motion, action: false}
    /tf:base_footprint:landmark_12:
      seen:
        - {what: stops, size: silent for 0.0 s at the start and 10.7 s at the end, cause: by_design, action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:base_footprint:landmark_21:
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:base_footprint:landmark_22:
      seen:
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:base_footprint:landmark_11:
      seen:
        - {what: stops, size: silent for 0.2 s at the start and 12.3 s at the end, cause: by_design, action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
      truth:
        mount_rpy_deg: {value: [0, 0, 0], within: 1}
        gyro_bias: {value: [0.0002, 0.0006, 0], within: 0.0005}
        gyro_scale: {value: 1, within: 0.01}
        time_offset: {value: 0, within: 0.01}
    /odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /ground_truth:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf:base_footprint:landmark_32:
      seen:
        - {what: stops, size: silent for 6.3 s at the start and 0.1 s at the end, cause: by_design, action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:base_footprint:landmark_31:
      seen:
        - {what: stops, size: silent for 6.5 s at the start and 0.1 s at the end, cause: by_design, action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:base_footprint:landmark_33:
      seen:
        - {what: stops, size: silent for 10.8 s at the start and 4.6 s at the end, cause: by_design, action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stamps_off, size: simulated time, cause: by_design, action: false}
    /tf_static:
      sound: [transforms, decoding]

- repository: Roboticist999/EECE5554-Robotics-Sensing-and-Navigation
  path: LAB2/imu_pkg/src/imu_static2.bag
  blob: 4ad94e0c9aed57bd7e954118f46b8515c14af9b3
  platform: stationary
  note: 'A VN-100 at rest. The driver''s source passes degrees to a function that takes radians: a tilt of (-0.52°, 0.46°) becomes (-30°, 26°).'
  streams:
    /IMU/magnatic_field:
      sound: [timing, clock, decoding]
      seen:
        - {what: zero_stamps, size: all, cause: driver, action: true}
    /IMU/imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: gravity_differs, size: 38° beyond the 180° of NED, cause: quaternion_degrees, action: true, gross: true}
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: rotation_differs, size: the orientation wanders by 6° while the gyro is still, cause: quaternion_degrees, action: true, faint: true}
        - {what: heading_drifts, size: it wanders by 6° at rest, cause: quaternion_degrees, action: true, faint: true}
        - {what: jitters, size: 57 times the noise of the sensor, cause: quaternion_degrees, action: true, faint: true}
        - {what: field_magnitude, size: gauss in a field for tesla, cause: mag_other, action: true}
        - {what: zero_stamps, size: all, cause: driver, action: true}
        - {what: bad_frame_id, size: empty, cause: driver, action: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0002}

- repository: umrover/mrover-ros
  path: bags/gps_linearization_test_2022-10-30-15-47-16.bag
  blob: 873506dc62a8c81354d53433df5cb1db9d9df3e6
  platform: stationary
  note: A rover's IMU at rest. Single samples of every sensor are corrupt.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, header, gravity, decoding]
      seen:
        - {what: jumps, size: 29 single samples are 12° off, cause: driver, action: true}
        - {what: accel_noisy, size: 30 single samples read 327 m/s² on x, cause: driver, action: true}
        - {what: accel_clipped, size: 'the same 30 samples, near the limit of 16 bits', cause: driver, action: true, faint: true}
        - {what: gyro_noisy, size: single samples of 8°/s, cause: driver, action: true, faint: true}
        - {what: field_magnitude, size: microtesla in a field for tesla, cause: mag_other, action: true}
        - {what: field_varies, size: 'spikes of 2,000 µT, and 62 instead of 104 µT for 30 s', action: true, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0005}
    /imu/magnetometer:
      sound: [timing, clock, decoding]
    /tf_static:
      sound: [transforms, decoding]

- repository: umrover/mrover-ros
  path: offset_testing.bag
  blob: 64f8ef29ec0ec16eff455d7735bf19ccbda64a13
  platform: skid_steer
  simulated: true
  note: A simulated rover. The Imu is in a custom message.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: accel_magnitude, size: near 0 at rest, cause: gravity_removed, action: true}
        - {what: gravity_differs, size: the accelerometer holds no gravity, cause: gravity_removed, action: true, faint: true}
        - {what: rotation_differs, size: the gyro's x and y mostly have the other sign, action: true}
        - {what: jitters, size: simulated noise, cause: by_design, action: false}
        - {what: zero_stamps, size: only in the nested Imu's header; the outer header is right, cause: driver, action: false}
        - {what: bad_frame_id, size: empty only in the nested Imu's header, cause: driver, action: false}
        - {what: gaps, size: '2, of up to 0.32 s', when: [5.5, 51.2], action: false}
    /linearized_pose:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: jumps, size: 35 steps of up to 28°, action: true, faint: true}
        - {what: backward_stamps, size: '51, by up to 0.17 s', action: true}
        - {what: jitters, size: simulated noise, cause: by_design, action: false}
        - {what: gaps, size: '3, of up to 0.35 s', when: [5.1, 51.2], action: false}
    /gps_pose:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: jumps, size: noise of up to 39°, action: false}
        - {what: jitters, size: simulated noise, cause: by_design, action: false}

- repository: umrover/mrover-ros2
  path: iekf_test2_3_10/iekf_test2_3_10_0.db3
  blob: 6e55890bb25355f7efb76621e5b0d9bb5d84d592
  platform: stationary
  note: A rover's ZED camera at rest, and a filter's output in TF.
  streams:
    /zed_imu/data_raw:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0002}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: jumps, size: 4 steps of up to 89° as the filter starts, when: [0.5, 3.1], cause: estimator, action: false}

- repository: umrover/mrover-ros2
  path: iekf_test1_3_10/iekf_test1_3_10_0.db3
  blob: 81d9d48500089ccadbc4d62144a2b767c322b7e3
  platform: stationary
  note: A rover's ZED camera at rest, and a filter's output in TF.
  streams:
    /zed_imu/data_raw:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0002}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]

- repository: yushayusha/jetacker-communication
  path: rosbags/bag_20260312_134602/bag_20260312_134602_0.db3
  blob: 230f0bebbb647f0d382b59339df1316525ef6ab3
  platform: ackermann
  note: An IMU driver that publishes only zeros.
  streams:
    /tf:base_link:link1:
      seen:
        - {what: stops, size: silent for 0.0 s at the start and 70.8 s at the end, action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:link1:w_link:
      seen:
        - {what: stops, size: silent for 0.0 s at the start and 70.8 s at the end, action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:odom:base_footprint:
      seen:
        - {what: stops, size: silent for 0.0 s at the start and 70.7 s at the end, action: false}
    /imu/data_raw:
      sound: [timing, clock, quaternion, gyro, accel, header, field, decoding]
      seen:
        - {what: gyro_dead, size: all zero, cause: driver, action: true, gross: true}
        - {what: accel_dead, size: all zero, cause: driver, action: true, gross: true}
        - {what: accel_magnitude, size: zero, cause: driver, action: true, faint: true}
        - {what: readings_held, size: all zero, cause: driver, action: true, faint: true}
        - {what: field_dead, size: all zero, cause: driver, action: true}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /imu/mag:
      sound: [timing, clock, decoding]
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stamps_off, size: '15,894,586 s before the receive time', action: false}
    /tf_static:
      sound: [transforms, decoding]

- repository: Akash7736/sookshma
  path: rosbags/feb09_t11/feb09_t11_0.db3
  blob: cf2d64bba20ae1b92bd6731b3da7a18e9d9310eb
  platform: boat
  note: A model ship manoeuvres for 81 s. The frame is named imu_link_ned. Messages are stamped on arrival, in bursts of four or five.
  streams:
    /imu/data:
      sound: [clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: heading_drifts, size: 4°/min or more against the gyro when it lies still, action: false}
        - {what: stops, size: silent for 3.0 s at the start and 0.0 s at the end, action: false}
      truth:
        gyro_scale: {value: 1, within: 0.04}
        gyro_bias: {value: [0, 0, 0], within: 0.005}

- repository: Akash7736/sookshma
  path: rosbags/feb09_t03/feb09_t03_0.db3
  blob: 47e6e9f702d683abc252524a7db35598fbd506dc
  platform: boat
  note: A model ship manoeuvres for 80 s. The frame is named imu_link_ned. Messages are stamped on arrival, in bursts of four or five.
  streams:
    /imu/data:
      sound: [clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
      truth:
        gyro_scale: {value: 1, within: 0.04}
        gyro_bias: {value: [0, 0, 0], within: 0.005}

- repository: Akash7736/sookshma
  path: rosbags/feb09_t19/feb09_t19_0.db3
  blob: a0e221363addd815f58bf6db1324d783c06713a8
  platform: boat
  note: A model ship manoeuvres for 78 s. The frame is named imu_link_ned. Messages are stamped on arrival, in bursts of four or five.
  streams:
    /imu/data:
      sound: [clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: gravity_differs, size: '180°: the world is NED and the body FRD', cause: world_frame, action: true, gross: true}
        - {what: heading_drifts, size: 4°/min or more against the gyro when it lies still, action: false}
      truth:
        gyro_scale: {value: 1, within: 0.04}
        gyro_bias: {value: [0, 0, 0], within: 0.005}

- repository: apollack11/advanced-computer-vision
  path: jackal_data.bag
  blob: d03e5843074114b7e11f15f123e4b2360c1000c7
  platform: skid_steer
  note: A Jackal's raw IMU on a short drive. Each message has one spare byte at its end, which ROS ignores.
  streams:
    /imu/data_raw:
      sound: [timing, clock, quaternion, gyro, accel, header, gravity, decoding]
      seen:
        - {what: invalid, size: 2116 of 2116 are zero, cause: by_design, action: false}
        - {what: no_orientation, size: none, cause: by_design, action: false}
      truth:
        gyro_bias: {value: [0.0019, -0.0011, -0.001], within: 0.0007}

- repository: apollack11/advanced-computer-vision
  path: jackal_stationary.bag
  blob: 997209198a904437a047c9a2c86a5d7db5c8fa87
  platform: stationary
  note: A Jackal's raw IMU at rest. Each message has one spare byte at its end, which ROS ignores.
  streams:
    /imu/data_raw:
      sound: [timing, clock, quaternion, gyro, accel, header, gravity, decoding]
      seen:
        - {what: invalid, size: 801 of 801 are zero, cause: by_design, action: false}
        - {what: no_orientation, size: none, cause: by_design, action: false}
      truth:
        gyro_bias: {value: [0.002, -0.0006, 0.0017], within: 0.0003}

- repository: cornellev/cev_localization_ros2
  path: rosbag/ackermann_recording_v_3/ackermann_recording_v_3_0.db3
  blob: 6f3335f6e1c1bc2d072705cf7c8ee087fdceeb28
  platform: ackermann
  note: A model car drives 9 m, forward and back, with encoder odometry and an EKF.
  streams:
    /magnetometer:
      sound: [timing, clock, decoding]
    /imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, mount, decoding]
      seen:
        - {what: mount_differs, size: 'a tilt of 5°, where TF has none', action: true, faint: true}
        - {what: turns_differ, size: the encoder odometry turns 0.74 times as far, action: true}
        - {what: stamps_off, size: its turns come 0.18 s after the encoder odometry's, action: false}
        - {what: rotation_differs, size: the yaw leaves the gyro by 20° in 2 s, when: [7.5, 10], action: true, faint: true}
        - {what: field_varies, size: '96 to 142 µT, with a dip from -5° to 51°', cause: mag_disturbance, action: true}
        - {what: gyro_dead, size: z is exactly zero at rest, cause: by_design, action: false}
      truth:
        mount_tilt_rpy_deg: {value: [-2.8, 4.2, 0], within: 2}
    /encoder_odometry:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: turns_differ, size: it turns 0.74 times as far as the IMU, action: true, faint: true}
    /odometry/filtered:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: odometry_wrong, size: its yaw rate is 0.14 of its pose's, cause: odometry, action: true, faint: true}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: tf_broken, size: odom to base_link is both static and dynamic, cause: two_publishers, action: true, faint: true}
    /tf_static:
      sound: [transforms, decoding]
      seen:
        - {what: tf_broken, size: odom to base_link is both static and dynamic, cause: two_publishers, action: true, faint: true}

- repository: cra-ros-pkg/robot_localization
  path: test/test2.bag
  blob: 0559965ec595be67817e04efe3a8c02cd4179bea
  platform: skid_steer
  note: A Jackal drives 83 m on slopes.
  streams:
    /imu/data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, turns, decoding]
      seen:
        - {what: turns_differ, size: 'the odometry turns by 2,050° in all, and the IMU by 280°; no sideways acceleration goes with those turns', cause: odometry, action: true}
      truth:
        gyro_scale: {value: 1, within: 0.05}
    /jackal_velocity_controller/odom:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: turns_differ, size: 'the odometry turns by 2,050° in all, and the IMU by 280°; no sideways acceleration goes with those turns', cause: odometry, action: true}

- repository: cra-ros-pkg/robot_localization
  path: test/test1.bag
  blob: e5c6701498ade89f76c28540a5d7a876900e0e69
  platform: other
  note: A vehicle drives a loop of 440 m with an Xsens, wheel odometry and stereo odometry.
  streams:
    /xsens/imu_data:
      sound: [timing, clock, quaternion, gyro, accel, header, turns, decoding]
      seen:
        - {what: heading_drifts, size: '3°/s against the gyro, whose sum has the size of the stereo odometry''s', cause: quaternion_other, action: true}
        - {what: rotation_differs, size: 400° of yaw in 134 s, cause: quaternion_other, action: true, gross: true}
        - {what: turns_differ, size: it turns the other way from both odometries, action: true}
      truth:
        gyro_scale: {value: 1, within: 0.04}
    /my_odometry2imu/imu_data:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: gyro_dead, size: 'all zero: only the orientation is filled in', cause: by_design, action: false}
        - {what: accel_dead, size: 'all zero: only the orientation is filled in', cause: by_design, action: false}
        - {what: repeated_stamps, size: 347 of 13333, action: false}
        - {what: backward_stamps, size: '31, by up to 0.014 s', action: false}
    /wheel_odometry:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: its linear twist is in the world frame, cause: odometry, action: true, faint: true}
        - {what: turns_differ, size: 'the other way from the IMU, and 1.26 times as far as the stereo odometry', action: true, faint: true}
    /stereo_odometer/odometry:
      sound: [timing, clock, quaternion, header, decoding]

- repository: cra-ros-pkg/robot_localization
  path: test/test3.bag
  blob: f79764dd13c1c276ff50ce10caf0c826225f29e6
  platform: multicopter
  note: An AR.Drone flies for 124 s and lands. Its odometry holds only a twist.
  streams:
    /ardrone/odometry/raw:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: gaps, size: '4, of up to 0.24 s', when: [100.0, 105.6], action: false}
        - {what: invalid, size: 25217 of 25217 are zero, cause: by_design, action: false}
        - {what: no_orientation, size: none, cause: by_design, action: false}
    /ardrone/imu:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: heading_drifts, size: 2°/min at rest, action: false}
        - {what: gravity_differs, size: 2.5° in the median, action: false}
        - {what: gaps, size: '4, of up to 0.24 s', when: [99.9, 105.6], action: false}
      truth:
        gyro_bias: {value: [-0.0004, 0.0008, 0], within: 0.001}
        gyro_scale: {value: 1, within: 0.12}

- repository: CCNYRoboticsLab/imu_tools
  path: imu_filter_madgwick/sample/sparkfun_razor.bag
  blob: 96670648933102db1faeece04e38eee4d024e8b1
  platform: handheld
  note: A raw IMU is shaken and turned by hand. Its magnetometer refreshes at 3.5 Hz.
  streams:
    /imu/data_raw:
      sound: [timing, clock, quaternion, gyro, accel, header, decoding]
      seen:
        - {what: gyro_offset, size: '7°/s, mostly on x', cause: gyro_bias, action: true}
        - {what: accel_clipped, size: 12 samples at 2 g, action: true, faint: true}
        - {what: gyro_clipped, size: 4 samples at 39.8 rad/s, action: false}
        - {what: accel_noisy, size: violent shaking, cause: motion, action: false}
        - {what: field_magnitude, size: normalised to 100 µT, action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
      truth:
        gyro_bias: {value: [-0.12, -0.002, 0.022], within: 0.003}
    /imu/mag:
      sound: [timing, clock, decoding]

- repository: facontidavide/PlotJuggler
  path: datasamples/tilt_laser.bag
  blob: c9731f2546d82b87b9cd3874c5045729a5d7c863
  platform: stationary
  note: An Xsens at rest beside a tilting laser. Its GPS position wanders by 19 m.
  streams:
    /magnetic_vector:
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: the age on arrival runs from 0.03 to 0.56 s, action: false}
    /imu_data:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, field, decoding]
      seen:
        - {what: gyro_offset, size: 0.7°/s, cause: gyro_bias, action: false}
        - {what: field_magnitude, size: 'arbitrary units, in a Vector3Stamped', cause: by_design, action: false}
        - {what: stamps_off, size: the age on arrival runs from 0.03 to 0.56 s, action: false}
      truth:
        gyro_bias: {value: [-0.0084, -0.0072, -0.0056], within: 0.002}
    /position_gps:
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: the age on arrival runs from 0.03 to 0.56 s, action: false}
    /tf:/tilt_axis:/camera:
      seen:
        - {what: stamps_off, size: the age on arrival runs from -0.05 to 0.46 s, action: false}
        - {what: no_orientation, size: only the identity, cause: by_design, action: false}
    /tf:/tilt_base:/tilt_axis:
      seen:
        - {what: stamps_off, size: the age on arrival runs from 0.00 to 0.57 s, action: false}
        - {what: lock, size: the pitch reaches 89.7°, when: [10.0, 11.7], cause: motion, action: false}
    /tf:/tilt_axis:/laser:
      seen:
        - {what: stamps_off, size: the age on arrival runs from -0.08 to 0.43 s, action: false}
        - {what: frozen, size: constant, cause: by_design, action: false}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]

- repository: Arrowana/merlin_robot
  path: ressources/odom.bag
  blob: 282a54ac4ae99ec35cd2660ab9ae4f15b29c04b8
  platform: differential
  simulated: true
  note: A simulated robot drives 7 m. Only odometry.
  streams:
    /merlin/mobile_base_controller/odom:
      sound: [timing, clock, quaternion, header, turns, decoding]

- repository: zaki0929/bagfiles
  path: 2019/jan17/expt10/bagfile.bag
  blob: 48f5b7920c1dc20bb5df126a5093a429c8128347
  platform: differential
  note: A robot drives 20 m. Only odometry and TF. The recording stalls for 28 s, and the odometry loses 20 s.
  streams:
    /odom:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: gaps, size: 'one of 20.1 s, in which TF goes on', when: [54, 80], action: true}
        - {what: jumps, size: 161° across the gap, when: [74.6, 74.8], action: false}
        - {what: stamps_off, size: 80 s ahead of the receive time, cause: clock, action: true}
    /tf:
      sound: [timing, clock, quaternion, transforms, decoding]
      seen:
        - {what: stamps_off, size: 80 s ahead of the receive time, cause: clock, action: true}

- repository: rahulnathr/ardurover_sitl_test
  path: bagfiles/position_test_2.bag
  blob: a7f98605afd708650273939f2848cefda5fc7e4e
  platform: ackermann
  simulated: true
  note: ArduRover's simulator through mavros, at 2 Hz. No IMU.
  streams:
    /mavros/global_position/local:
      sound: [timing, clock, quaternion, header, turns, decoding]
      seen:
        - {what: odometry_wrong, size: 'its linear twist is not in the child frame, and its yaw rate is zero', cause: odometry, action: false}
        - {what: stamps_off, size: 735 s before the receive time, action: false}
    /mavros/local_position/pose:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: stamps_off, size: 735 s before the receive time, action: false}

- repository: olinrobotics/gravl
  path: bags/rtkgps9-10.bag
  blob: ff46004e6a908f3a3d845c5052ccfc4de599e73c
  platform: ackermann
  note: A tractor's RTK receiver publishes its position as odometry.
  streams:
    /gps/rtkfix:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: invalid, size: 1186 of 1186 are zero, cause: by_design, action: false}
        - {what: no_orientation, size: none, cause: by_design, action: false}
    /gps/fix:
      sound: [timing, clock, decoding]

- repository: Aatmaj9/AUV
  path: kf_tests/rosbag_play_test/run3_result/run3_result_0.db3
  blob: 17700f16aa749250aff6b6faabd09d693e85dd3e
  platform: underwater
  note: The output of an AUV's estimator in NED, 262 s. Recorded from a replay.
  streams:
    /navigation/odometry:
      sound: [timing, clock, quaternion, header, decoding]
      seen:
        - {what: jumps, size: 179° as the estimator starts, when: [0, 0.3], cause: estimator, action: false}
        - {what: stamps_off, size: '1,224,066 s before the receive time', action: false}

- repository: niudix/leg_odom
  path: assets/Go_1_move.bag
  blob: 303aab3d919c7eb13a7ed29d776d1c25ecac9280
  platform: legged
  note: A Unitree Go1 walks. Its IMU starts after 11 s.
  streams:
    /Hardware_IMU:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: accel_noisy, size: footfalls of up to 25 m/s², cause: motion, action: false}
        - {what: stops, size: silent for 10.6 s at the start and 0.0 s at the end, action: false}
        - {what: bad_frame_id, size: empty, cause: driver, action: true}
      truth:
        gyro_scale: {value: 1, within: 0.04}
        gyro_bias: {value: [0, 0, 0], within: 0.008}

- repository: niudix/leg_odom
  path: assets/Go_1_test.bag
  blob: 18e3568a7fbc9b42349dfc9eeb91a71a644cfa92
  platform: legged
  note: A Unitree Go1 tilts its body by up to 20°. Its IMU starts after 10 s.
  streams:
    /Hardware_IMU:
      sound: [timing, clock, quaternion, gyro, accel, header, rotation, gravity, decoding]
      seen:
        - {what: stops, size: silent for 10.5 s at the start and 0.0 s at the end, action: false}
        - {what: bad_frame_id, size: empty, cause: driver, action: true}
      truth:
        gyro_scale: {value: 1, within: 0.02}
        gyro_bias: {value: [0, 0, 0], within: 0.005}
