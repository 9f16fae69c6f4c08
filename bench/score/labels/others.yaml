# Model-labelled: a language model worked out each truth from the data, without this project's code.
# Flight logs and text tables. A flight log's biases are on its own FRD axes.

- repository: mskhan0077/fishboat_mpc
  path: data/imu.csv
  blob: 1b3ee35b720c20914e2e1bdc6fd9f102b773bc6c
  platform: boat
  note: A robotic fish whose tail beat is aliased by a 4 Hz IMU. The logger wrote each message about 25 times.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity, clock, header]
      seen:
        - {what: repeated_stamps, size: '194 messages, each written about 25 times', cause: recorder, action: true}
        - {what: orientation_held, size: '194 messages, each written about 25 times', cause: recorder, action: true}
        - {what: readings_held, size: '194 messages, each written about 25 times', cause: recorder, action: true}
        - {what: rotation_differs, size: 'single samples differ by aliasing; in all, the gyro turns -55° and the orientation -47°', cause: motion, action: false, faint: true}
        - {what: gravity_differs, size: 'up to 7° over 1 s, from the aliased sway; about 1° or less at rest', cause: motion, action: false, faint: true}
      truth:
        gyro_scale: {value: 1, within: 0.05}

- repository: mskhan0077/fishboat_mpc
  path: data/imu_1.csv
  blob: d77431c92e008197f09fd89208cccc8755cb17ef
  platform: boat
  note: A robotic fish whose tail beat is aliased by a 4 Hz IMU. The logger wrote each message about 25 times.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity, clock, header]
      seen:
        - {what: repeated_stamps, size: '444 messages, each written about 25 times', cause: recorder, action: true}
        - {what: orientation_held, size: '444 messages, each written about 25 times', cause: recorder, action: true}
        - {what: readings_held, size: '444 messages, each written about 25 times', cause: recorder, action: true}
        - {what: rotation_differs, size: 'single samples differ by aliasing; in all, the gyro turns 346° and the orientation 356°', cause: motion, action: false, faint: true}
        - {what: gravity_differs, size: 'up to 7° over 1 s, from the aliased sway; about 1° or less at rest', cause: motion, action: false, faint: true}
      truth:
        gyro_scale: {value: 1, within: 0.05}

- repository: mskhan0077/fishboat_mpc
  path: data/imu_2.csv
  blob: 8964c5c5249040ad72d878fdc9687e8e2c3823e0
  platform: boat
  note: A robotic fish whose tail beat is aliased by a 4 Hz IMU. The logger wrote each message about 25 times.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity, clock, header]
      seen:
        - {what: repeated_stamps, size: '221 messages, each written about 25 times', cause: recorder, action: true}
        - {what: orientation_held, size: '221 messages, each written about 25 times', cause: recorder, action: true}
        - {what: readings_held, size: '221 messages, each written about 25 times', cause: recorder, action: true}
        - {what: rotation_differs, size: 'single samples differ by aliasing; in all, the gyro turns -453° and the orientation -458°', cause: motion, action: false, faint: true}
        - {what: gravity_differs, size: 'up to 7° over 1 s, from the aliased sway; about 1° or less at rest', cause: motion, action: false, faint: true}
      truth:
        gyro_scale: {value: 1, within: 0.05}

- repository: seanxu889/EECE5554_RSN
  path: LAB2/analysis/part1_imu.csv
  blob: eb43bcaccecde3cd5f2ac1b04584b214c2a415e1
  platform: stationary
  note: A VectorNav at rest for 86 s.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity, clock, header]
      seen:
        - {what: gravity_differs, size: '180°: the sensor is NED/FRD', cause: world_frame, action: true, gross: true}
        - {what: bad_frame_id, size: empty, cause: driver, action: true, faint: true}
      truth:
        gyro_bias: {value: [0.00012, 5.0e-05, -0.00015], within: 0.0002}

- repository: thakkar-nit/EECE5554
  path: LAB3/src/Analysis/imu_mov-imu.csv
  blob: 62328ca824a12a411a62cae5c3f6f9924515407d
  platform: handheld
  note: A VectorNav turned by hand. An export of imu_mov.bag. The outer header has right stamps and a frame_id.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity, header, field]
      seen:
        - {what: gravity_differs, size: '180°: the sensor is NED/FRD', cause: world_frame, action: true, gross: true}
        - {what: zero_stamps, size: all stamps of the inner Imu header, cause: driver, action: true, faint: true}
        - {what: bad_frame_id, size: empty in the inner Imu header, cause: driver, action: true, faint: true}
        - {what: accel_magnitude, size: 10.27 m/s² at rest, action: false, faint: true}
        - {what: field_magnitude, size: '0.42: gauss in a MagneticField', cause: driver, action: true, faint: true}
        - {what: field_varies, size: 0.37 to 0.46 G, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0008, 0.0002, -0.0003], within: 0.002}
        gyro_scale: {value: 1, within: 0.015}

- repository: xioTechnologies/Gait-Tracking
  path: long_walk.csv
  blob: ad2d4545ed04395880a91c6fa668111c49693814
  platform: handheld
  note: A raw IMU on a foot. The integrated gyro returns to gravity within 3° after the walk.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: zero_stamps, size: the time starts at 0, cause: by_design, action: false, faint: true}
        - {what: repeated_stamps, size: '252 duplicate rows, about 1%', action: false}
        - {what: accel_noisy, size: steps of up to 50 m/s², cause: motion, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0002, 0.0012, -0.0007], within: 0.0025}
        gyro_scale: {value: 1, within: 0.05}

- repository: xioTechnologies/Gait-Tracking
  path: short_walk.csv
  blob: 762dfeb5582b25a6585bc80d46861abc858e0495
  platform: handheld
  note: A raw IMU on a foot. The integrated gyro returns to gravity within 3° after the walk.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: zero_stamps, size: the time starts at 0, cause: by_design, action: false, faint: true}
        - {what: repeated_stamps, size: '205 duplicate rows, about 1%', action: false}
        - {what: accel_noisy, size: steps of up to 50 m/s², cause: motion, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.0013, -0.0021, -0.0015], within: 0.0025}
        gyro_scale: {value: 1, within: 0.05}

- repository: ethz-asl/data-driven-dynamics
  path: resources/quadrotor_model.csv
  blob: 99ba0235182f4db4e44e7c8b275fbef5e7cd0bd0
  platform: multicopter
  simulated: true
  options: [--columns, 'time_us=timestamp,w=q0,x=q1,y=q2,z=q3,gyro_x=ang_vel_x,gyro_y=ang_vel_y,gyro_z=ang_vel_z,accel_x=acc_b_x,accel_y=acc_b_y,accel_z=acc_b_z,gyro_unit=rad/s,accel_unit=m/s2', --convention, ned_frd]
  note: A resampled export of a simulated PX4 flight, in NED/FRD.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity]
      seen:
        - {what: gravity_differs, size: 'up to 17° over 1 s in manoeuvres, 0.2° otherwise', when: [25, 52], cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0005}
        gyro_scale: {value: 1, within: 0.005}

- repository: norlab-ulaval/BorealTC
  path: data/borealtc/ASPHALT/imu_01.csv
  blob: d91916a8cdb456d07dda0bde7a43daf68bde54bf
  platform: skid_steer
  note: A Husky on asphalt, with 1 s of rest.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: zero_stamps, size: the time starts at 0, cause: by_design, action: false, faint: true}
        - {what: accel_noisy, size: '3.4 m/s², at most 5.8, while driving', cause: motion, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.001}

- repository: norlab-ulaval/BorealTC
  path: data/borealtc/ICE/imu_00.csv
  blob: c195bf1c94e421bb0e75e5c62d6f4be92cb666f5
  platform: skid_steer
  note: A Husky drives a square on ice. Its steady turns at 0.2 rad/s are no bias.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: zero_stamps, size: the time starts at 0, cause: by_design, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.002}

- repository: norlab-ulaval/BorealTC
  path: data/vulpi/PLOUGHED/imu_1.csv
  blob: 6792be4a26867facb4cca1ee194e14122f9f0f0a
  platform: skid_steer
  note: A drive on ploughed soil, with no rest.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: zero_stamps, size: the time starts at 0, cause: by_design, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.003}

- repository: thomas-haslwanter/scikit-kinematics
  path: tests/data/data_xsens.txt
  blob: 20d346293757a1188e2c6e1b91a2aa0bbd7d925e
  platform: handheld
  note: An Xsens carried by a walking person.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gravity_differs, size: '4.6°, at most 12°, over 1 s; 0.4° over the whole', cause: motion, action: false, faint: true}
        - {what: field_varies, size: 0.6 to 1.6 of the calibrated strength, action: true, faint: true}
        - {what: field_differs, size: its direction in the world swings by 120°, action: true, faint: true}
        - {what: field_magnitude, size: normalised to 1, cause: by_design, action: false, faint: true}
      truth:
        gyro_scale: {value: 1, within: 0.03}

- repository: thomas-haslwanter/scikit-kinematics
  path: tests/data/data_ngimu/sensors.csv
  blob: 7a4b83ce0ba7510dca4c815ddc7feeb52a75a1ca
  platform: handheld
  note: An NGIMU is waved for 3 s, put down hard, and then rests.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity, field]
      seen:
        - {what: zero_stamps, size: the time starts at 0, cause: by_design, action: false, faint: true}
        - {what: field_varies, size: 48 to 56 µT, when: [0.5, 3.3], action: false, faint: true}
        - {what: accel_noisy, size: one shock of 70 m/s², when: [3, 3.5], cause: motion, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.0002, -0.0002, 0.00015], within: 0.0005}

- repository: thomas-haslwanter/scikit-kinematics
  path: tests/data/data_xio/00033_CalInertialAndMag.csv
  blob: 0a8664701ecbbff31d57a4f9a296bf4868dd2be2
  platform: handheld
  options: [--columns, rate_hz=256]
  note: An x-IMU in fast motion. The integrated gyro returns to gravity within 2°.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: zero_stamps, size: the time starts at 0, cause: by_design, action: false, faint: true}
        - {what: accel_noisy, size: 6 to 12 m/s², cause: motion, action: false, faint: true}
        - {what: field_varies, size: 0.10 to 0.46 G, action: true, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_scale: {value: 1, within: 0.04}

- repository: Emkijen/ESA-Poster-IPP
  path: data/imu.csv
  blob: 6300260f06f7d4d2d3a5e9dfd7bf1b5da66245c7
  platform: other
  options: [--columns, 'gyro_unit=rad/s,accel_unit=m/s2']
  note: 'A spinning rocket: 10 s on the pad, then the flight.'
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel]
      seen:
        - {what: gyro_clipped, size: 'x stays at 39.9 rad/s for 18 s, and again from 76 s', when: [11.9, 100.7], cause: motion, action: true}
        - {what: accel_clipped, size: z stays at -240 m/s², when: [13.5, 20.3], cause: motion, action: true}
        - {what: gyro_dead, size: x is constant while it is clipped, when: [11.9, 100.7], cause: motion, action: false, faint: true}
        - {what: accel_dead, size: z is constant while it is clipped, when: [13.5, 20.3], cause: motion, action: false, faint: true}
        - {what: accel_magnitude, size: '0 to 300 m/s² in flight, 9.81 on the pad', when: [10, 100.7], cause: motion, action: false, faint: true}
        - {what: accel_noisy, size: the motor, when: [10, 25], cause: motion, action: false, faint: true}
        - {what: gyro_noisy, size: the motor, when: [10, 25], cause: motion, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0007, 0.0003, -0.0002], within: 0.001}

- repository: linjohnss/pdr_tutorial
  path: data/imu.csv
  blob: 32dba6ed77153a9517a09cb278dbdbaa15be02ed
  platform: handheld
  options: [--columns, 'time_s=GPST,gyro_x=5,gyro_y=6,gyro_z=7,accel_x=2,accel_y=3,accel_z=4,gyro_unit=rad/s,accel_unit=m/s2']
  note: A person stands, and walks twice for some minutes.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel]
      seen:
        - {what: gyro_clipped, size: 37 samples of z at 250°/s, when: [410, 1050], cause: motion, action: true}
        - {what: accel_clipped, size: 14 samples of y at -2 g, when: [410, 1050], cause: motion, action: true, faint: true}
        - {what: gyro_offset, size: 0.4°/s on x, cause: gyro_bias, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.0068, -0.0038, -0.0048], within: 0.003}

- repository: hust-ddc-slam/imu_generator
  path: data/imu.csv
  blob: 0ab1256db1d1fc3eb5dca83d700b6c76f696e495
  platform: other
  simulated: true
  options: [--columns, 'time_ns=1,gyro_x=2,gyro_y=3,gyro_z=4,accel_x=5,accel_y=6,accel_z=7,gyro_unit=rad/s,accel_unit=m/s2']
  note: A synthetic drive. Its generator multiplies rad/s by pi/180. The motion is level, so the file alone hardly shows that.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel]
      seen:
        - {what: rotation_differs, size: each corner of 90° sums to 1.57°, cause: gyro_scale, action: true, faint: true}
        - {what: accel_noisy, size: 'peaks of 31 m/s² on x, from the spline', cause: motion, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0001}
        gyro_scale: {value: 0.01745, within: 0.0005}

- repository: andrea-covre/A1-state-estimation
  path: com_calculations/inputData/imu-data_fw_10m.csv
  blob: f71dff7a55eb9b0a4acefcb78e7c357af33cbdcb
  platform: legged
  simulated: true
  note: A simulated Unitree A1 stands for 6 s and then trots.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity, clock, header]
      seen:
        - {what: gyro_offset, size: 0.33°/s on y, cause: gyro_bias, action: false, faint: true}
        - {what: accel_noisy, size: 3.5 m/s² from the gait, cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0026, 0.0058, -0.0015], within: 0.001}
        gyro_scale: {value: 1, within: 0.04}

- repository: ecdawson/radarOdomFusion
  path: imu.csv
  blob: 99d446fd2b5d9fe4677e616e323333f781201c68
  platform: ackermann
  note: A car. The gyro is in °/s, in the fields of an Imu message.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity, clock, header]
      seen:
        - {what: gyro_differs_from_gravity, size: 'the gyro reaches 36, and each corner sums to about 90', cause: gyro_scale, action: true, gross: true}
        - {what: gyro_offset, size: '0.2 at rest, if read as rad/s', cause: gyro_scale, action: true, faint: true}
        - {what: gyro_noisy, size: '0.3 at rest, if read as rad/s', cause: gyro_scale, action: true, faint: true}
        - {what: invalid, size: 'every quaternion is zero, without the -1 mark', cause: driver, action: false, faint: true}
        - {what: repeated_stamps, size: 4 of 3015, action: false}
        - {what: stamps_off, size: 'the stamps count from boot, and span 312 s where the receive time spans 553 s', cause: clock, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_scale: {value: 57.3, within: 6}

- repository: soumyashaw/SPCup
  path: imu_data.csv
  blob: 6ec318d0e197983f3b6a2ef3c16afd0615c5079c
  platform: multicopter
  options: [--columns, 'time_s=secs,time_ns=nsecs,w=wo,x=xo,y=yo,z=zo,gyro_x=11,gyro_y=12,gyro_z=13,accel_x=15,accel_y=16,accel_z=17,gyro_unit=rad/s,accel_unit=m/s2']
  note: 'Two recordings at 4 Hz in one table: a flight, and 10 s of violent motion that was recorded 29 minutes earlier.'
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel]
      seen:
        - {what: backward_stamps, size: '1740 s back, where the two are joined', when: [79, 80], cause: recorder, action: false}
        - {what: jumps, size: 129° where the two are joined, when: [79, 80], cause: recorder, action: false, faint: true}
        - {what: lock, size: pitch reaches 83° in the second part, cause: motion, action: false}
        - {what: accel_noisy, size: up to 18 m/s² in the second part, cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0001, -0.0001, -0.0002], within: 0.001}

- repository: TMcG55/Road-bike-telemetry
  path: imu_data.csv
  blob: 497d1ebb3c1baec457c3d4533e8e12a743c41641
  platform: stationary
  options: [--columns, 'gyro_unit=deg/s,accel_unit=g']
  note: An uncalibrated IMU lies still for 24 s.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: gyro_offset, size: '(-2.35, 1.20, 0.94)°/s', cause: gyro_bias, action: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.04106, 0.02088, 0.01645], within: 0.0003}

- repository: parthp08/AttitudeEstimation
  path: imu_data.csv
  blob: 95358084dacaa60600cf1b20964effd3beeeef0a
  platform: handheld
  options: [--columns, 'gyro_unit=rad/s,accel_unit=g']
  note: 17 s of rest, then turns about each axis.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: zero_stamps, size: the time starts at 0, cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'exactly zero for up to 10 s while at rest, as from a dead band', when: [0, 17], cause: by_design, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0005}
        gyro_scale: {value: 1, within: 0.04}

- repository: SJTU-MKH/local_costmap
  path: data/imu_data.csv
  blob: df7692a3c42a3e3f4a646cdbf4a6c7fc831039a2
  platform: multicopter
  simulated: true
  note: An AirSim drone, with z down.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: gyro_differs_from_gravity, size: 'the accelerometer tilts by 16° and keeps its length, while the gyro sums to under 0.1°', when: [29, 46.6], cause: gyro_other, action: true}
        - {what: gyro_dead, size: only noise of 0.0016 rad/s throughout, cause: gyro_other, action: true, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0002}

- repository: Bernhard64/Python_IMU_Position_Quotation_001
  path: data_20240921_001.txt
  blob: d7aca3cfaaeb5592d4c8f7d39032d7e020831c20
  platform: handheld
  note: A WitMotion is slid to and fro on a table, through a strong field. Its yaw does not follow the field.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: field_varies, size: '116 to 483 µT, while it turns by under 6°', when: [4, 26], cause: mag_disturbance, action: false}
        - {what: field_differs, size: the field turns right round, when: [4, 26], cause: mag_disturbance, action: false, faint: true}
        - {what: gyro_dead, size: 'exactly zero for up to 4.4 s while at rest, as from a dead band', cause: by_design, action: false, faint: true}
        - {what: orientation_held, size: '13% of the rows repeat, at rest', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.001}

- repository: ZsAdam06/aiMotive
  path: data/imu.csv
  blob: 41c6129bd6eb2493cfe4261671aade22a198723b
  platform: ackermann
  options: [--columns, 'gyro_unit=rad/s,accel_unit=m/s2']
  note: A drive of 30 s, from a programming exercise about errors in data.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel]
      seen:
        - {what: gaps, size: '0.51 s at 2 s, and 2.0 s at 18 s', when: [2, 20], action: true}
        - {what: gyro_noisy, size: white noise of 2.9°/s on each axis, when: [14, 17], action: true}
        - {what: accel_noisy, size: white noise of 1 m/s² on each axis, when: [14, 17], action: true, faint: true}
        - {what: damaged, size: 8 rows lack their last cells, action: false}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}

- repository: Hakonimatata2/Stonefish-Ros2-Workspace
  path: imu.csv
  blob: 558213a6aed95a642a45b762ae905b991ca75543
  platform: underwater
  options: [--columns, 'time_s=t,gyro_x=gyro_x,gyro_y=gyro_y,gyro_z=gyro_z,accel_x=acc_x,accel_y=acc_y,accel_z=acc_z,gyro_unit=0.001,accel_unit=mg']
  note: An ROV rocks in waves. The table is in mg and mrad/s, with z down.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: gaps, size: one of 1.08 s, when: [30.2, 31.3], action: false}
        - {what: readings_held, size: '40% of the rows repeat: a 10 Hz sensor is read at 17 Hz', cause: driver, action: false}
        - {what: field_dead, size: always zero, cause: driver, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}

- repository: Mayitzin/ahrs
  path: tests/repoIMU.csv
  blob: 22fd25dc0b8b59b67302824be136e59eaba16052
  source: agnieszkaszczesna
  platform: handheld
  options: [--columns, 'time_s=1,w=2,x=3,y=4,z=5,gyro_x=9,gyro_y=10,gyro_z=11,accel_x=6,accel_y=7,accel_z=8,gyro_unit=rad/s,accel_unit=m/s2']
  note: 'A RepoIMU trial: full turns about x. The orientation is from Vicon.'
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity]
      truth:
        gyro_bias: {value: [0.0036, -0.0027, 0.0005], within: 0.0015}
        gyro_scale: {value: 1, within: 0.02}

- repository: mrsp/serow
  path: evaluation/unit_tests/data/go1.csv
  blob: 32a7da5b72d237e2c173d44d0a88cfc41a19fb3a
  platform: legged
  options: [--columns, 'time_s=1,gyro_x=BaseWx,gyro_y=BaseWy,gyro_z=BaseWz,accel_x=BaseAx,accel_y=BaseAy,accel_z=BaseAz,gyro_unit=rad/s,accel_unit=m/s2']
  note: A Unitree Go1 trots round a square.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: accel_noisy, size: 5 m/s² from the gait, when: [3, 23], cause: motion, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.006}

- repository: AshtonJohns/jeteja_robot
  path: imu_data.csv
  blob: 01c5dfb47408e08c1506621270da75e451f5a8ec
  platform: ackermann
  options: [--columns, 'time_ms=Timestamp,gyro_unit=rad/s,accel_unit=m/s2']
  note: A model car. The logger writes each of a camera's motion frames into both the gyro's and the accelerometer's columns.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: gyro_offset, size: 'half of the rows hold the accelerometer''s reading, with -9.7 on y', cause: driver, action: true, gross: true}
        - {what: accel_magnitude, size: 'half of the rows hold the gyro''s reading, near 0', cause: driver, action: true, gross: true}
        - {what: gyro_noisy, size: it alternates between the two sensors, cause: driver, action: true, faint: true}
        - {what: accel_noisy, size: it alternates between the two sensors, cause: driver, action: true, faint: true}
        - {what: gyro_differs_from_gravity, size: the gyro sums to 90 turns about the vertical, cause: driver, action: true, faint: true}
        - {what: backward_stamps, size: '210, by up to 5 ms, between the two sensors', cause: driver, action: true, faint: true}
        - {what: gaps, size: '0.56 s at 21 s, 0.93 s at 46 s and 2.6 s at 89 s', when: [20.6, 92], action: false}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}

- repository: ilnehc/gtsam_ros
  path: batch_test/imu_92s_true.csv
  blob: 907d7db56ad139f661529a8533e87add73ef48b1
  platform: other
  options: [--columns, 'time_ns=1,x=2,y=3,z=4,w=5,gyro_x=6,gyro_y=7,gyro_z=8,accel_x=9,accel_y=10,accel_z=11,gyro_unit=rad/s,accel_unit=m/s2']
  note: A slow, level drive, with 13 s of rest.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity]
      seen:
        - {what: accel_magnitude, size: 0.02 m/s² at rest, cause: gravity_removed, action: true, gross: true}
        - {what: gravity_differs, size: there is no gravity to compare with, cause: gravity_removed, action: true, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0005}
        gyro_scale: {value: 1, within: 0.02}

- repository: mateoferreira/Practica-final---Modelado-y-simulaci-n-de-robots
  path: data/imu.csv
  blob: e51f601ab9434acc69a476ab1766373a26d25698
  platform: other
  simulated: true
  options: [--columns, 'time_s=1,time_ns=2,x=4,y=5,z=6,w=7,gyro_x=17,gyro_y=18,gyro_z=19,accel_x=29,accel_y=30,accel_z=31,gyro_unit=rad/s,accel_unit=m/s2']
  note: A rover with an arm, in Gazebo. It tips over at 320 s.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, rotation, gravity, header]
      seen:
        - {what: accel_noisy, size: 'contacts: 4 m/s² while driving, and a peak of 298', cause: motion, action: false, faint: true}
        - {what: gravity_differs, size: 'up to 10° over 1 s while driving, 28° as it tips over, and 0° at rest', cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0001}
        gyro_scale: {value: 1, within: 0.005}

- repository: AAU-RoboticsAutomationGroup/CSV-Splitter
  path: imu_data.csv
  blob: 80d77defdecc56bd55dfd755c46c84dc1d3afe40
  platform: handheld
  options: [--columns, 'time_s=2,gyro_x=3,gyro_y=4,gyro_z=5,accel_x=6,accel_y=7,accel_z=8,gyro_unit=rad/s,accel_unit=g']
  note: Gestures with three violent shakes. The integrated gyro returns to gravity within 4°. The accelerometer's sign cannot be told.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: accel_noisy, size: shakes of up to 83 m/s², when: [27, 58], cause: motion, action: false, faint: true}
        - {what: gaps, size: one interval of 0.17 s, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_scale: {value: 1, within: 0.02}

- repository: hungngo97/navigation-data-prep
  path: imu.csv
  blob: 71b37335b2668d852796b9b52b86c27eb6f19f43
  platform: handheld
  options: [--columns, 'time_s=1,gyro_x=2,gyro_y=3,gyro_z=4,accel_x=5,accel_y=6,accel_z=7,gyro_unit=rad/s,accel_unit=m/s2']
  note: A device with x up is moved slowly, with no rest.
  streams:
    '*':
      sound: [timing, decoding, quaternion, gyro, accel, gravity]
      seen:
        - {what: gyro_offset, size: the integrated gyro leaves gravity by 18° in 37 s, action: false, faint: true}
        - {what: no_orientation, size: a raw IMU, cause: by_design, action: false, faint: true}
      truth:
        gyro_scale: {value: 1, within: 0.05}

- repository: DaniGitman79/uav-sysid
  path: logs/00000001.BIN
  blob: 556d4db4685b11074f8186d1f3019d643cc8805c
  platform: multicopter
  simulated: true
  note: At rest. Logging pauses until it is armed.
  streams:
    ATT:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 2.70 s, when: [14.4, 17.1], cause: by_design, action: false}
        - {what: heading_drifts, size: '9° in the first 8 s, then 4°/min', cause: estimator, action: false}
    ATT_desired:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 2.70 s, when: [14.4, 17.1], cause: by_design, action: false}
    IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 2.60 s, when: [14.4, 17], cause: by_design, action: false}
        - {what: heading_drifts, size: '9° in the first 8 s, then 4°/min', cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, cause: estimator, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.00046, 0.00046, 0.00047], within: 0.00035}
    IMU_1:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 2.60 s, when: [14.4, 17], cause: by_design, action: false}
        - {what: heading_drifts, size: '9° in the first 8 s, then 4°/min', cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, cause: estimator, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.00046, 0.00046, 0.00047], within: 0.00035}
    '*':
      sound: [timing, clock, decoding]

- repository: DaniGitman79/uav-sysid
  path: mav.tlog
  blob: 2d91a68efbf66c53bcc2182321c92234d7fa8d6f
  platform: multicopter
  simulated: true
  note: At rest, while the estimator starts.
  streams:
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: jumps, size: the yaw steps by 12.8° and back, when: [0.8, 2.3], cause: estimator, action: false}
        - {what: heading_drifts, size: '17° from 6 to 15 s, then 4°/min', when: [6, 45.5], cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, when: [6, 45.5], cause: estimator, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
        - {what: readings_held, size: 'they repeat at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: accel_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0005, 0.0005, 0.0005], within: 0.001}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: jumps, size: the yaw steps by 12.8° and back, when: [0.8, 2.3], cause: estimator, action: false}
        - {what: heading_drifts, size: '17° from 6 to 15 s, then 4°/min', when: [6, 45.5], cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, when: [6, 45.5], cause: estimator, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
        - {what: readings_held, size: 'they repeat at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: accel_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0005, 0.0005, 0.0005], within: 0.001}
    SCALED_IMU3:
      sound: [gyro, accel]
      seen:
        - {what: gyro_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: accel_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: readings_held, size: always zero, cause: by_design, action: false, faint: true}
        - {what: jumps, size: the yaw steps by 12.8° and back, when: [0.8, 2.3], cause: estimator, action: false}
        - {what: heading_drifts, size: '17° from 6 to 15 s, then 4°/min', when: [6, 45.5], cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, when: [6, 45.5], cause: estimator, action: false, faint: true}
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: jumps, size: the yaw steps by 12.8° and back, when: [0.8, 2.3], cause: estimator, action: false}
        - {what: heading_drifts, size: '17° from 6 to 15 s, then 4°/min', when: [6, 45.5], cause: estimator, action: false}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: Gehtschon/autonomous-soaring
  path: logs/00000001.BIN
  blob: 524f8baaed36628e0df92f833e302e68d6e31ea8
  platform: plane
  simulated: true
  note: At rest on the ground.
  streams:
    ATT:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 31.12 s, when: [14.4, 45.5], action: false}
        - {what: orientation_held, size: 'it repeats at rest, as the log has steps of 0.01°', cause: by_design, action: false, faint: true}
    ATT_desired:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 31.12 s, when: [14.4, 45.5], action: false}
        - {what: jumps, size: the setpoint steps by up to 25°, cause: by_design, action: false, faint: true}
    IMU_1:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 31.12 s, when: [14.4, 45.5], action: false}
        - {what: orientation_held, size: 'it repeats at rest, as the log has steps of 0.01°', cause: by_design, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.0003, 0.0012, 0.0007], within: 0.0006}
    IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 31.12 s, when: [14.4, 45.5], action: false}
        - {what: orientation_held, size: 'it repeats at rest, as the log has steps of 0.01°', cause: by_design, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.0003, 0.0012, 0.0007], within: 0.0006}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: damaged, size: the file ends inside a message, cause: recorder, action: false}

- repository: Gehtschon/autonomous-soaring
  path: mav.tlog
  blob: 3839971175da85d7fe6e49861fca285eecd60a70
  platform: plane
  simulated: true
  note: At rest on the ground.
  streams:
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: gaps, size: 'intervals of up to 1.01 s, at 4 Hz', action: false, faint: true}
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: 'intervals of up to 1.01 s, at 4 Hz', action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0.0006, 0], within: 0.001}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: 'intervals of up to 1.01 s, at 4 Hz', action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0.0006, 0], within: 0.001}
    SCALED_IMU3:
      sound: [gyro, accel]
      seen:
        - {what: gaps, size: 'intervals of up to 1.01 s, at 4 Hz', action: false, faint: true}
        - {what: gyro_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: accel_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: readings_held, size: always zero, cause: by_design, action: false, faint: true}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: BeastAyyG/ardupilot-log-diagnosis
  path: data/clean_imports/background_expert_01/benchmark_ready/dataset/log_0036_mechanical_failure.bin
  blob: 6e849ee92069d8f554b45112a71079979f566ce0
  platform: multicopter
  note: A flight that ends in a crash at 149 s.
  streams:
    ATT:
      sound: [quaternion]
      seen:
        - {what: lock, size: pitch reaches 87.2°, when: [148, 150], cause: motion, action: false}
    ATT_desired:
      sound: [quaternion]
      seen:
        - {what: jumps, size: the setpoint steps by up to 72°, cause: by_design, action: false, faint: true}
    IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: lock, size: pitch reaches 87.2°, when: [148, 150], cause: motion, action: false}
        - {what: gravity_differs, size: up to 31° over 1 s while it accelerates, when: [143, 150.7], cause: motion, action: false, faint: true}
        - {what: accel_clipped, size: the log counts about 30 clipped samples; the crash reads over 100 m/s², cause: motion, action: false, faint: true}
        - {what: accel_noisy, size: over 20 m/s² in the crash, when: [143, 150.7], cause: motion, action: false, faint: true}
        - {what: field_varies, size: 414 to 525 mG in the crash, when: [143, 150.7], action: false, faint: true}
        - {what: gyro_offset, size: 0.4°/s on y, cause: gyro_bias, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, -0.006, 0.0028], within: 0.0025}
        gyro_scale: {value: 1, within: 0.035}
    IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: lock, size: pitch reaches 87.2°, when: [148, 150], cause: motion, action: false}
        - {what: gravity_differs, size: up to 31° over 1 s while it accelerates, when: [143, 150.7], cause: motion, action: false, faint: true}
        - {what: accel_clipped, size: the log counts about 30 clipped samples; the crash reads over 100 m/s², cause: motion, action: false, faint: true}
        - {what: accel_noisy, size: over 20 m/s² in the crash, when: [143, 150.7], cause: motion, action: false, faint: true}
        - {what: field_varies, size: 414 to 525 mG in the crash, when: [143, 150.7], action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0005, 0.0015, 0.0008], within: 0.0025}
        gyro_scale: {value: 1, within: 0.04}
    '*':
      sound: [timing, clock, decoding]

- repository: BeastAyyG/ardupilot-log-diagnosis
  path: sample.bin
  blob: 476c0c98ebf5ff9e63082033b04575658c96e3b3
  platform: multicopter
  note: Two short flights. It is disarmed from 43 s to 671 s.
  streams:
    ATT:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 628.00 s, when: [42.7, 670.7], cause: by_design, action: false}
    ATT_desired:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 628.00 s, when: [42.7, 670.7], cause: by_design, action: false}
    IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 627.92 s, when: [42.8, 670.7], cause: by_design, action: false}
        - {what: gravity_differs, size: up to 6° over 1 s while it accelerates, cause: motion, action: false, faint: true}
        - {what: accel_clipped, size: the log counts up to 4 clipped samples, cause: motion, action: false, faint: true}
        - {what: accel_noisy, size: the autopilot's own measure of vibration peaks at 32 m/s², cause: motion, action: false, faint: true}
        - {what: gyro_offset, size: 0.43°/s on x, cause: gyro_bias, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0075, -0.0021, 0.0007], within: 0.0015}
        gyro_scale: {value: 1, within: 0.035}
    IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 627.92 s, when: [42.8, 670.7], cause: by_design, action: false}
        - {what: gravity_differs, size: up to 6° over 1 s while it accelerates, cause: motion, action: false, faint: true}
        - {what: accel_clipped, size: the log counts up to 4 clipped samples, cause: motion, action: false, faint: true}
        - {what: accel_noisy, size: the autopilot's own measure of vibration peaks at 32 m/s², cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0002, -0.003, 0.0001], within: 0.0015}
        gyro_scale: {value: 1, within: 0.035}
    '*':
      sound: [timing, clock, decoding]

- repository: Auterion/px4-ulog-rs
  path: tests/fixtures/6ba1abc7-b433-4029-b8f5-3b2bb12d3b6c.ulg
  blob: 05e54d8f46296d850b34dca5c0a17f6d4152b645
  platform: multicopter
  simulated: true
  note: At rest.
  streams:
    sensor_combined:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: heading_drifts, size: 0.4° in 26 s, cause: estimator, action: false, faint: true}
        - {what: field_magnitude, size: 2 G, cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.0004}
    vehicle_attitude:
      sound: [quaternion]
      seen:
        - {what: heading_drifts, size: 0.4° in 26 s, cause: estimator, action: false, faint: true}
    vehicle_attitude_groundtruth:
      sound: [quaternion]
    vehicle_attitude_setpoint:
      sound: [quaternion]
    '*':
      sound: [timing, clock, decoding]

- repository: Auterion/px4-ulog-rs
  path: tests/fixtures/esc_status_log.ulg
  blob: bc0690479c4df0936aee3b15a18ab2e630cf62d5
  platform: multicopter
  note: A flight whose IMU is logged at only 10 Hz, so that its vibration is aliased.
  streams:
    sensor_combined:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: 'intervals of up to 0.42 s, at 10 Hz', action: false, faint: true}
        - {what: accel_noisy, size: '(3.9, 5.9, 8.5) m/s² from sample to sample, also in hover', cause: motion, action: true, faint: true}
        - {what: gyro_noisy, size: '15°/s on x from sample to sample, in hover', cause: motion, action: false, faint: true}
        - {what: rotation_differs, size: 'in fast motion, which the rate of the log is too low for', cause: motion, action: false, faint: true}
        - {what: gravity_differs, size: '9° over 1 s, from aliased vibration; 2° over the whole', cause: motion, action: false, faint: true}
      truth:
        gyro_scale: {value: 1, within: 0.1}
    vehicle_attitude:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 0.26 s, action: false}
    vehicle_attitude_setpoint:
      sound: [quaternion]
      seen:
        - {what: gaps, size: 'intervals of up to 0.42 s, at 10 Hz', action: false, faint: true}
        - {what: jumps, size: the setpoint steps by up to 26°, cause: by_design, action: false, faint: true}
    '*':
      sound: [timing, clock, decoding]

- repository: Auterion/px4-ulog-rs
  path: tests/fixtures/quadrotor_local.ulg
  blob: 571df892e6996730f08de661a88368c135e6628e
  platform: multicopter
  note: A flight whose estimator corrects its heading by large angles.
  streams:
    sensor_combined:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: heading_drifts, size: 'the yaw gains 28° on the gyro in 5 s, and loses 18° of them in the next 50 s', when: [33, 90], cause: estimator, action: true}
        - {what: rotation_differs, size: 28° of yaw that the gyro does not show, when: [33, 90], cause: estimator, action: true, faint: true}
        - {what: jumps, size: a reset of 6.4°, when: [20.4, 20.7], cause: estimator, action: false, faint: true}
        - {what: field_varies, size: '0.42 to 0.55 G, strongest as it lands; the dip goes from 65° to 79°', when: [78, 92.5], cause: mag_disturbance, action: false}
        - {what: gravity_differs, size: up to 6° over 1 s while it accelerates, cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0009, 0.0017, 0.0006], within: 0.0006}
        gyro_scale: {value: 1, within: 0.03}
    vehicle_attitude:
      sound: [quaternion]
      seen:
        - {what: heading_drifts, size: 'the yaw gains 28° on the gyro in 5 s, and loses 18° of them in the next 50 s', when: [33, 90], cause: estimator, action: true}
        - {what: jumps, size: a reset of 6.4°, when: [20.4, 20.7], cause: estimator, action: false, faint: true}
    vehicle_attitude_setpoint:
      sound: [quaternion]
    '*':
      sound: [timing, clock, decoding]

- repository: PX4/pyulog
  path: test/sample_log_small.ulg
  blob: d08ba65969f96957e5c018ea2e9b3f5789c621a6
  platform: plane
  note: A VTOL aircraft at rest for 6.5 s.
  streams:
    sensor_combined:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: 'intervals of up to 0.16 s, at 205 Hz', action: false, faint: true}
        - {what: heading_drifts, size: 12° in 6.5 s, cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, cause: estimator, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.00446, 0.00031, 0.001], within: 0.0004}
    vehicle_attitude:
      sound: [quaternion]
      seen:
        - {what: gaps, size: 'intervals of up to 0.16 s, at 205 Hz', action: false, faint: true}
        - {what: heading_drifts, size: 12° in 6.5 s, cause: estimator, action: false}
    vehicle_attitude_setpoint:
      sound: [quaternion]
      seen:
        - {what: jumps, size: the setpoint steps by up to 14°, cause: by_design, action: false, faint: true}
    '*':
      sound: [timing, clock, decoding]

- repository: clydemcqueen/ardusub_log_tools
  path: testing/small.BIN
  blob: d6155ce68d2bdd72cef584b8a7df2e077948656f
  platform: underwater
  note: At rest.
  streams:
    ATT:
      sound: [quaternion]
      seen:
        - {what: orientation_held, size: 'it repeats at rest, as the log has steps of 0.01°', cause: by_design, action: false, faint: true}
    ATT_desired:
      sound: [quaternion]
    IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: orientation_held, size: 'it repeats at rest, as the log has steps of 0.01°', cause: by_design, action: false, faint: true}
        - {what: gyro_offset, size: '(-0.45, -0.35, 0.10)°/s', cause: gyro_bias, action: false, faint: true}
        - {what: field_magnitude, size: '913 mG, more than the earth''s field', action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.00785, -0.00619, 0.00173], within: 0.0003}
    '*':
      sound: [timing, clock, decoding]

- repository: clydemcqueen/ardusub_log_tools
  path: testing/small.tlog
  blob: 4e94aff07e9167fbf0a2b3e8405fecffaa14aee9
  platform: underwater
  note: An ROV rocks in waves. Its IMU is sent at 2 Hz, too slowly for the rocking.
  streams:
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: rotation_differs, size: 'in fast motion, which the rate of the log is too low for', cause: motion, action: false, faint: true}
        - {what: field_varies, size: it falls from 387 to 301 mG, when: [205, 225], action: false}
      truth:
        gyro_bias: {value: [0.0049, 0.002, 0.0015], within: 0.0025}
        gyro_scale: {value: 1, within: 0.05}
    SCALED_IMU2:
      sound: [gyro, accel]
      seen:
        - {what: gyro_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: accel_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: readings_held, size: always zero, cause: by_design, action: false, faint: true}
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 0.41 s, when: [0.8, 1.2], action: false}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: damaged, size: 4 camera messages have a wrong checksum, when: [0, 4], cause: driver, action: false}
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: PX4/ulog_cpp
  path: test/log_files/sample.ulg
  blob: d9c71bbc53e3b12c28e15440c68b358d3a6a0722
  platform: handheld
  note: An autopilot is shaken for 4 s, and then rests.
  streams:
    sensor_combined:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      truth:
        gyro_bias: {value: [-0.00127, -0.00215, -0.00285], within: 0.0004}
        gyro_scale: {value: 1, within: 0.015}
    vehicle_attitude:
      sound: [quaternion]
    vehicle_attitude_setpoint:
      sound: [quaternion]
    '*':
      sound: [timing, clock, decoding]

- repository: JoshAviles/405
  path: AE405testx.ulg
  blob: 1ba09f50b2e46802f8ae6b16eecd36d3bb400bff
  platform: stationary
  note: An autopilot rests with its x axis down.
  streams:
    sensor_combined:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: lock, size: pitch stays at -89°, cause: motion, action: false}
        - {what: gyro_offset, size: 0.43°/s on y, cause: gyro_bias, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.00285, 0.0075, -0.00233], within: 0.001}
    vehicle_attitude:
      sound: [quaternion]
      seen:
        - {what: stops, size: it starts 6.5 s after the IMU, when: [0, 6.5], cause: estimator, action: false}
        - {what: lock, size: pitch stays at -89°, cause: motion, action: false}
    '*':
      sound: [timing, clock, decoding]

- repository: JoshAviles/405
  path: log3.ulg
  blob: 31c38ac4c9517d1160519374347c07d9643c5ced
  platform: handheld
  note: An autopilot is shaken while its estimator starts, and is then turned every way.
  streams:
    sensor_combined:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: lock, size: pitch reaches 79°, when: [44, 45], cause: motion, action: false, faint: true}
        - {what: jumps, size: 'steps of 30°, at up to 15 rad/s', when: [5.6, 7], cause: motion, action: false, faint: true}
        - {what: gravity_differs, size: '39° at the start, and about 1° later', when: [5.6, 12], cause: estimator, action: false}
        - {what: rotation_differs, size: the estimator corrects itself by about 50°, when: [5.6, 12], cause: estimator, action: false}
        - {what: field_varies, size: 0.79 to 1.09 G as it turns, action: true}
        - {what: field_differs, size: its direction in the world varies by 32°, action: true, faint: true}
        - {what: accel_noisy, size: 10 m/s² while it is shaken, when: [4, 8], cause: motion, action: false, faint: true}
      truth:
        gyro_scale: {value: 1, within: 0.03}
    vehicle_attitude:
      sound: [quaternion]
      seen:
        - {what: stops, size: it starts 5.6 s after the IMU, when: [0, 5.6], cause: estimator, action: false}
        - {what: lock, size: pitch reaches 79°, when: [44, 45], cause: motion, action: false, faint: true}
        - {what: jumps, size: 'steps of 30°, at up to 15 rad/s', when: [5.6, 7], cause: motion, action: false, faint: true}
    '*':
      sound: [timing, clock, decoding]

- repository: AscendEngineering/UpgradeEnergy
  path: test.ulg
  blob: 5f9ed144e9ec1c188a7ab3ba14fcdbde96469834
  platform: multicopter
  note: A hover of 30 s.
  streams:
    sensor_combined:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: jumps, size: a reset of the yaw by 21° after take-off, when: [4.9, 5.2], cause: estimator, action: false}
        - {what: rotation_differs, size: the reset, when: [4.9, 5.2], cause: estimator, action: false, faint: true}
        - {what: field_varies, size: '0.50 G on the ground, 0.57 G in flight', cause: mag_disturbance, action: false}
        - {what: accel_noisy, size: 3 to 4 m/s² in flight, cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.002, 0.0033, 0.0006], within: 0.0025}
        gyro_scale: {value: 1, within: 0.03}
    vehicle_attitude:
      sound: [quaternion]
      seen:
        - {what: jumps, size: a reset of the yaw by 21° after take-off, when: [4.9, 5.2], cause: estimator, action: false}
    vehicle_attitude_setpoint:
      sound: [quaternion]
      seen:
        - {what: jumps, size: the setpoint steps by up to 21°, cause: by_design, action: false, faint: true}
    '*':
      sound: [timing, clock, decoding]

- repository: YUNEEC/pyulgresample
  path: testlogs/position.ulg
  blob: f916ad931a94cc62455803a1abe66692d1e7bbf5
  platform: multicopter
  simulated: true
  note: 35 s of rest, hard manoeuvres, and a landing of 144 m/s².
  streams:
    sensor_combined:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 0.74 s, when: [0, 0.7], action: false}
        - {what: gravity_differs, size: up to 22° over 1 s while it accelerates, when: [37, 56], cause: motion, action: false, faint: true}
        - {what: gyro_offset, size: 0.33°/s on y, cause: gyro_bias, action: false, faint: true}
        - {what: accel_noisy, size: the landing, when: [59, 60], cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.0014, -0.0058, 0], within: 0.0008}
        gyro_scale: {value: 1, within: 0.01}
    vehicle_attitude:
      sound: [quaternion]
    vehicle_attitude_groundtruth:
      sound: [quaternion]
    vehicle_attitude_setpoint:
      sound: [quaternion]
      seen:
        - {what: gaps, size: 'intervals of up to 0.49 s, at 10 Hz', action: false, faint: true}
        - {what: jumps, size: the setpoint steps by up to 50°, cause: by_design, action: false, faint: true}
    '*':
      sound: [timing, clock, decoding]

- repository: Abdullah-BS/AUTOMATED-VEHICLE-SYSTEM-POWERED-BY-SOLAR-ENERGY
  path: logs/00000001.BIN
  blob: 6fb5312f6d3001c7b09815fe7be413bf9eececc4
  platform: ackermann
  simulated: true
  note: A rover rests for 31 s, and then drives off through a turn of 70°. Its desired attitude is a placeholder.
  streams:
    ATT:
      sound: [quaternion]
      seen:
        - {what: heading_drifts, size: '1.8° in the first 8 s, then 1°/min', when: [0, 31], cause: estimator, action: false}
    ATT_desired:
      sound: [quaternion]
    IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: heading_drifts, size: '1.8° in the first 8 s, then 1°/min', when: [0, 31], cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, when: [0, 31], cause: estimator, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
        - {what: gravity_differs, size: up to 8° over 1 s while it accelerates, when: [31, 38], cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.00045, 0.0004, 0.0004], within: 0.0004}
        gyro_scale: {value: 1, within: 0.01}
    IMU_1:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: heading_drifts, size: '1.8° in the first 8 s, then 1°/min', when: [0, 31], cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, when: [0, 31], cause: estimator, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
        - {what: gravity_differs, size: up to 8° over 1 s while it accelerates, when: [31, 38], cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.00045, 0.0004, 0.0004], within: 0.0004}
        gyro_scale: {value: 1, within: 0.01}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: damaged, size: the file ends inside a message, cause: recorder, action: false}

- repository: Offset-official/Nautilus-One
  path: logs/00000006.BIN
  blob: 06363abf7ef3fca2b602f6e32591bfe01aed80ec
  platform: underwater
  simulated: true
  note: It holds a heading, turns both ways, and holds again.
  streams:
    ATT:
      sound: [quaternion]
    ATT_desired:
      sound: [quaternion]
    IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: rotation_differs, size: 'it turns by 15° while the estimated yaw stays, as the estimator settles', when: [1, 8], cause: estimator, action: false}
      truth:
        gyro_bias: {value: [0.0005, 0.0005, 0.0005], within: 0.0015}
        gyro_scale: {value: 1, within: 0.02}
    IMU_1:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: rotation_differs, size: 'it turns by 15° while the estimated yaw stays, as the estimator settles', when: [1, 8], cause: estimator, action: false}
      truth:
        gyro_bias: {value: [0.0005, 0.0005, 0.0005], within: 0.0015}
        gyro_scale: {value: 1, within: 0.02}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: damaged, size: the file ends inside a message, cause: recorder, action: false}

- repository: Offset-official/Nautilus-One
  path: logs/00000004.BIN
  blob: 9bfbf07af1bea64464a23700a9ee807182af260d
  platform: underwater
  simulated: true
  note: It rights itself while the estimator starts.
  streams:
    ATT:
      sound: [quaternion]
      seen:
        - {what: jumps, size: 'three steps of the yaw, of about 79°', when: [0.1, 3.7], cause: estimator, action: false}
        - {what: heading_drifts, size: 13° in 5 s, when: [8, 13.2], cause: estimator, action: false}
    ATT_desired:
      sound: [quaternion]
      seen:
        - {what: jumps, size: the setpoint steps by up to 80°, cause: by_design, action: false, faint: true}
    IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: jumps, size: 'three steps of the yaw, of about 79°', when: [0.1, 3.7], cause: estimator, action: false}
        - {what: rotation_differs, size: the steps and the drift of the yaw, cause: estimator, action: false}
        - {what: heading_drifts, size: 13° in 5 s, when: [8, 13.2], cause: estimator, action: false}
        - {what: gravity_differs, size: up to 5° over 1 s while it accelerates, when: [0, 2], cause: motion, action: false, faint: true}
        - {what: accel_noisy, size: 14 m/s² on y at the start, when: [0, 2], cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0002, 0.00015, 0], within: 0.001}
    IMU_1:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: jumps, size: 'three steps of the yaw, of about 79°', when: [0.1, 3.7], cause: estimator, action: false}
        - {what: rotation_differs, size: the steps and the drift of the yaw, cause: estimator, action: false}
        - {what: heading_drifts, size: 13° in 5 s, when: [8, 13.2], cause: estimator, action: false}
        - {what: gravity_differs, size: up to 5° over 1 s while it accelerates, when: [0, 2], cause: motion, action: false, faint: true}
        - {what: accel_noisy, size: 14 m/s² on y at the start, when: [0, 2], cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0002, 0.00015, 0], within: 0.001}
    '*':
      sound: [timing, clock, decoding]

- repository: AerialRobotics-IITK/inter_iit_uav_guided_ugv
  path: logs/00000002.BIN
  blob: edfbfe76a43b46616fcc9878ffb1966a155204a2
  platform: multicopter
  simulated: true
  note: It flies forward, brakes and hovers.
  streams:
    ATT:
      sound: [quaternion]
    ATT_desired:
      sound: [quaternion]
    IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gravity_differs, size: up to 7° over 1 s while it accelerates, when: [9, 12], cause: motion, action: false, faint: true}
        - {what: gyro_offset, size: 0.3 to 0.4°/s on y, cause: gyro_bias, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0001, 0.006, 0.001], within: 0.002}
        gyro_scale: {value: 1, within: 0.04}
    IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gravity_differs, size: up to 7° over 1 s while it accelerates, when: [9, 12], cause: motion, action: false, faint: true}
        - {what: gyro_offset, size: 0.3 to 0.4°/s on y, cause: gyro_bias, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.0024, 0.0043, 0.0047], within: 0.002}
        gyro_scale: {value: 1, within: 0.04}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: damaged, size: the file ends inside a message, cause: recorder, action: false}

- repository: Jelsin29/GCS_USV
  path: mav.tlog
  blob: ebde44a1ada8b504bf9f04083281b88fc5141284
  platform: stationary
  simulated: true
  note: A rover at rest. The simulated bias of its gyro grows from 0 to 0.003 rad/s.
  streams:
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: gaps, size: 'intervals of up to 1.06 s, at 4 Hz', action: false, faint: true}
        - {what: jumps, size: the yaw steps by 9°, when: [6.8, 7.3], cause: estimator, action: false, faint: true}
        - {what: heading_drifts, size: '13° at 7 s, and up to 2°/min later', cause: estimator, action: false}
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: 'intervals of up to 1.06 s, at 4 Hz', action: false, faint: true}
        - {what: jumps, size: the yaw steps by 9°, when: [6.8, 7.3], cause: estimator, action: false, faint: true}
        - {what: heading_drifts, size: '13° at 7 s, and up to 2°/min later', cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, cause: estimator, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
        - {what: readings_held, size: 'they repeat at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: accel_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0013, 0.0013, 0.0013], within: 0.002}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: 'intervals of up to 1.06 s, at 4 Hz', action: false, faint: true}
        - {what: jumps, size: the yaw steps by 9°, when: [6.8, 7.3], cause: estimator, action: false, faint: true}
        - {what: heading_drifts, size: '13° at 7 s, and up to 2°/min later', cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, cause: estimator, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
        - {what: readings_held, size: 'they repeat at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: accel_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0013, 0.0013, 0.0013], within: 0.002}
    SCALED_IMU3:
      sound: [gyro, accel]
      seen:
        - {what: gaps, size: 'intervals of up to 1.06 s, at 4 Hz', action: false, faint: true}
        - {what: gyro_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: accel_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: readings_held, size: always zero, cause: by_design, action: false, faint: true}
        - {what: jumps, size: the yaw steps by 9°, when: [6.8, 7.3], cause: estimator, action: false, faint: true}
        - {what: heading_drifts, size: '13° at 7 s, and up to 2°/min later', cause: estimator, action: false}
        - {what: rotation_differs, size: the heading moves while the gyro is still, cause: estimator, action: false, faint: true}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: InspirationRobotics/inspiration_robosub
  path: misc/secondrunmorning.tlog
  blob: 4b9c9cc66e4a83180b63d0a0613af6437aed5d55
  platform: underwater
  note: An AUV in a run of 10 minutes. Its board is trimmed by 4.97° of roll, which the attitude includes and the IMU does not.
  streams:
    ATTITUDE:
      sound: [quaternion]
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gravity_differs, size: '4.9° of roll, fixed in the body', cause: body_frame, action: false}
        - {what: rotation_differs, size: 'in fast motion, which the rate of the log is too low for', cause: motion, action: false, faint: true}
        - {what: field_varies, size: 293 to 649 mG; the dip goes from 38° to 67°, action: true}
        - {what: field_differs, size: its direction in the world varies by 49°, action: true, faint: true}
      truth:
        gyro_bias: {value: [0.0008, -0.0015, 0.0008], within: 0.003}
        gyro_scale: {value: 1, within: 0.03}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gravity_differs, size: '4.9° of roll, fixed in the body', cause: body_frame, action: false}
        - {what: rotation_differs, size: 'in fast motion, which the rate of the log is too low for', cause: motion, action: false, faint: true}
        - {what: field_dead, size: 'always zero: the autopilot has no such compass', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.002, -0.0045, 0.0037], within: 0.003}
        gyro_scale: {value: 1, within: 0.05}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: InspirationRobotics/inspiration_robosub
  path: mav.tlog
  blob: 66285b8d6d9496a45bbabab50d2af7e42f2c815a
  platform: underwater
  note: An AUV turns slowly by itself. The turn is no bias.
  streams:
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 149.04 s, when: [1.4, 150.5], action: false}
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 148.80 s, when: [1.7, 150.5], action: false}
      truth:
        gyro_bias: {value: [-0.0015, 0.0014, -0.0006], within: 0.0015}
        gyro_scale: {value: 1, within: 0.05}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 148.80 s, when: [1.7, 150.5], action: false}
        - {what: gyro_offset, size: 0.62°/s on y, cause: gyro_bias, action: false}
        - {what: field_dead, size: 'always zero: the autopilot has no such compass', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.001, 0.0108, -0.0054], within: 0.0015}
        gyro_scale: {value: 1, within: 0.06}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: METU-KALFA/car_rl
  path: mav.tlog
  blob: 264a2606d26eec891fd1a5307a2d0b4eeabf3326
  platform: ackermann
  note: A model car whose compasses are far off. At 681 s the autopilot falls back from its EKF to DCM.
  streams:
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 203.24 s, when: [0.5, 203.7], action: false}
        - {what: jumps, size: 55° of yaw, when: [680.7, 681.1], cause: estimator, action: true}
        - {what: heading_drifts, size: '6° in the first minute at rest, and swings of 10° to 50° at rest after the drive', action: true}
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 203.24 s, when: [0.5, 203.7], action: false}
        - {what: jumps, size: 55° of yaw, when: [680.7, 681.1], cause: estimator, action: true}
        - {what: heading_drifts, size: '6° in the first minute at rest, and swings of 10° to 50° at rest after the drive', action: true}
        - {what: rotation_differs, size: 'the step and the swings of the yaw, and fast motion that the rate of the log is too low for', action: true, faint: true}
        - {what: field_varies, size: its strength changes by more than a factor of 2, action: true}
        - {what: field_differs, size: its direction in the world varies by over 250°, action: true}
        - {what: gravity_differs, size: up to 17° over 1 s while it accelerates, when: [480, 730], cause: motion, action: false, faint: true}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 203.24 s, when: [0.5, 203.7], action: false}
        - {what: jumps, size: 55° of yaw, when: [680.7, 681.1], cause: estimator, action: true}
        - {what: heading_drifts, size: '6° in the first minute at rest, and swings of 10° to 50° at rest after the drive', action: true}
        - {what: rotation_differs, size: 'the step and the swings of the yaw, and fast motion that the rate of the log is too low for', action: true, faint: true}
        - {what: field_varies, size: its strength changes by more than a factor of 2, action: true}
        - {what: field_differs, size: its direction in the world varies by over 250°, action: true}
        - {what: gravity_differs, size: up to 17° over 1 s while it accelerates, when: [480, 730], cause: motion, action: false, faint: true}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: ArnavBallinCode/Drone_Sync
  path: mav.tlog
  blob: 8bea070f81bf234337cdd3eb5c38418cb20a48cd
  platform: handheld
  note: A multicopter rests, is carried for 40 s, and rests. The autopilot says that its gyros are not calibrated.
  streams:
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: gaps, size: '8, of up to 4.73 s', when: [2, 32.7], action: false}
        - {what: heading_drifts, size: 11° in the 100 s after it is put down, when: [165, 265], action: false}
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: '7, of up to 4.58 s', when: [10, 32.7], action: false}
        - {what: heading_drifts, size: 11° in the 100 s after it is put down, when: [165, 265], action: false}
        - {what: gyro_offset, size: 2.6°/s on y, cause: gyro_bias, action: true}
        - {what: rotation_differs, size: 'the bias, which the estimator removes', cause: gyro_bias, action: true, faint: true}
        - {what: field_varies, size: 359 to 472 mG while it is carried, when: [120, 165], action: false}
        - {what: gravity_differs, size: up to 10° over 1 s while it accelerates, when: [120, 165], cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.0026, 0.0448, -0.0037], within: 0.0015}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: '7, of up to 4.57 s', when: [10, 32.7], action: false}
        - {what: heading_drifts, size: 11° in the 100 s after it is put down, when: [165, 265], action: false}
        - {what: gyro_offset, size: 2.6°/s on y, cause: gyro_bias, action: true}
        - {what: rotation_differs, size: 'the bias, which the estimator removes', cause: gyro_bias, action: true, faint: true}
        - {what: gravity_differs, size: up to 10° over 1 s while it accelerates, when: [120, 165], cause: motion, action: false, faint: true}
        - {what: field_dead, size: 'always zero: the autopilot has no such compass', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.0026, 0.0448, -0.0037], within: 0.0015}
    SCALED_IMU3:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: '8, of up to 4.57 s', when: [7.9, 32.7], action: false}
        - {what: heading_drifts, size: 11° in the 100 s after it is put down, when: [165, 265], action: false}
        - {what: gyro_offset, size: 2.6°/s on y, cause: gyro_bias, action: true}
        - {what: rotation_differs, size: 'the bias, which the estimator removes', cause: gyro_bias, action: true, faint: true}
        - {what: gravity_differs, size: up to 10° over 1 s while it accelerates, when: [120, 165], cause: motion, action: false, faint: true}
        - {what: field_dead, size: 'always zero: the autopilot has no such compass', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [-0.0026, 0.0448, -0.0037], within: 0.0015}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: ArnavBallinCode/Drone_Sync
  path: mav.tlog
  blob: 6178863c4ebab27ec1f6b500270d50408b8644e4
  platform: handheld
  note: A multicopter rests, and is twice turned by hand.
  streams:
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: '2, of up to 1.48 s', when: [4.2, 7], action: false}
        - {what: heading_drifts, size: 1° in the first 32 s, when: [0, 38], action: false, faint: true}
        - {what: jumps, size: 'steps of up to 51° at 4 Hz, which the gyro explains', when: [180, 210], cause: motion, action: false, faint: true}
        - {what: field_varies, size: 376 to 513 mG while it is handled, action: false}
        - {what: rotation_differs, size: 'in fast motion, which the rate of the log is too low for', cause: motion, action: false, faint: true}
        - {what: gravity_differs, size: up to 7° over 1 s while it accelerates, cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.001}
        gyro_scale: {value: 1, within: 0.04}
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: gaps, size: '2, of up to 1.52 s', when: [4.2, 7], action: false}
        - {what: heading_drifts, size: 1° in the first 32 s, when: [0, 38], action: false, faint: true}
        - {what: jumps, size: 'steps of up to 51° at 4 Hz, which the gyro explains', when: [180, 210], cause: motion, action: false, faint: true}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: '2, of up to 1.47 s', when: [4.2, 7], action: false}
        - {what: heading_drifts, size: 1° in the first 32 s, when: [0, 38], action: false, faint: true}
        - {what: jumps, size: 'steps of up to 51° at 4 Hz, which the gyro explains', when: [180, 210], cause: motion, action: false, faint: true}
        - {what: rotation_differs, size: 'in fast motion, which the rate of the log is too low for', cause: motion, action: false, faint: true}
        - {what: gravity_differs, size: up to 7° over 1 s while it accelerates, cause: motion, action: false, faint: true}
        - {what: field_dead, size: 'always zero: the autopilot has no such compass', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.001}
        gyro_scale: {value: 1, within: 0.04}
    SCALED_IMU3:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: '2, of up to 1.46 s', when: [4.2, 7], action: false}
        - {what: heading_drifts, size: 1° in the first 32 s, when: [0, 38], action: false, faint: true}
        - {what: jumps, size: 'steps of up to 51° at 4 Hz, which the gyro explains', when: [180, 210], cause: motion, action: false, faint: true}
        - {what: rotation_differs, size: 'in fast motion, which the rate of the log is too low for', cause: motion, action: false, faint: true}
        - {what: gravity_differs, size: up to 7° over 1 s while it accelerates, cause: motion, action: false, faint: true}
        - {what: field_dead, size: 'always zero: the autopilot has no such compass', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0, 0, 0], within: 0.001}
        gyro_scale: {value: 1, within: 0.04}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: ArcturusNavigation/AllSeaingVehicle
  path: config/mav.tlog
  blob: 0a9e5a6801571c24a8ba3bfdbda33b91c40dbf06
  platform: stationary
  simulated: true
  note: A simulated rover whose accelerometer reads nothing. The gyro and the compass say that it is still, while the attitude tumbles.
  streams:
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: jumps, size: steps of up to 30°, when: [0, 18], action: true, faint: true}
        - {what: heading_drifts, size: hundreds of degrees, action: true, faint: true}
        - {what: lock, size: pitch reaches 77°, when: [140, 147], action: false, faint: true}
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation]
      seen:
        - {what: jumps, size: steps of up to 30°, when: [0, 18], action: true, faint: true}
        - {what: rotation_differs, size: 'the attitude turns by hundreds of degrees, and the gyro by 10°', action: true, gross: true}
        - {what: heading_drifts, size: hundreds of degrees, action: true, faint: true}
        - {what: lock, size: pitch reaches 77°, when: [140, 147], action: false, faint: true}
        - {what: accel_dead, size: always zero, cause: accel_other, action: true, gross: true}
        - {what: accel_magnitude, size: always zero, cause: accel_other, action: true, faint: true}
        - {what: readings_held, size: 'they repeat at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation]
      seen:
        - {what: jumps, size: steps of up to 30°, when: [0, 18], action: true, faint: true}
        - {what: rotation_differs, size: 'the attitude turns by hundreds of degrees, and the gyro by 10°', action: true, gross: true}
        - {what: heading_drifts, size: hundreds of degrees, action: true, faint: true}
        - {what: lock, size: pitch reaches 77°, when: [140, 147], action: false, faint: true}
        - {what: accel_dead, size: always zero, cause: accel_other, action: true, gross: true}
        - {what: accel_magnitude, size: always zero, cause: accel_other, action: true, faint: true}
        - {what: readings_held, size: 'they repeat at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
    SCALED_IMU3:
      sound: [gyro, accel]
      seen:
        - {what: gyro_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: accel_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: readings_held, size: always zero, cause: by_design, action: false, faint: true}
        - {what: jumps, size: steps of up to 30°, when: [0, 18], action: true, faint: true}
        - {what: rotation_differs, size: 'the attitude turns by hundreds of degrees, and the gyro by 10°', action: true, gross: true}
        - {what: heading_drifts, size: hundreds of degrees, action: true, faint: true}
        - {what: lock, size: pitch reaches 77°, when: [140, 147], action: false, faint: true}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: LeeJaesung2/DBASEV
  path: pixhawk/drone/pixhawk_test_files/mav.tlog
  blob: 07770bdcb9f898a0bd137ce684ba14eb33619b8e
  platform: multicopter
  simulated: true
  note: It rests, takes off at 86 s and hovers. The simulated bias of its gyro grows to 0.003 rad/s.
  streams:
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: gaps, size: one of 1.26 s, when: [47.8, 49], action: false}
        - {what: repeated_stamps, size: 3 of 866, action: false}
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 1.26 s, when: [47.8, 49], action: false}
        - {what: repeated_stamps, size: 2 of 803, action: false}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
        - {what: readings_held, size: 'they repeat at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0015, 0.0015, 0.0013], within: 0.002}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: one of 1.26 s, when: [47.8, 49], action: false}
        - {what: repeated_stamps, size: 2 of 803, action: false}
        - {what: field_dead, size: 'constant at rest, as the simulator adds no noise', cause: by_design, action: false, faint: true}
        - {what: readings_held, size: 'they repeat at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
        - {what: gyro_dead, size: 'constant at rest, as the noise is below one step of the integers', cause: by_design, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0015, 0.0015, 0.0013], within: 0.002}
    SCALED_IMU3:
      sound: [gyro, accel]
      seen:
        - {what: gaps, size: one of 1.26 s, when: [47.8, 49], action: false}
        - {what: repeated_stamps, size: 2 of 803, action: false}
        - {what: gyro_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: accel_dead, size: 'always zero: the autopilot has no such IMU', cause: by_design, action: false}
        - {what: readings_held, size: always zero, cause: by_design, action: false, faint: true}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}

- repository: Ayoub-BOUCHACHIA/extractor-data-from-missionPlanner
  path: mav.tlog
  blob: 6d526842e3ce78f4c5335858944aa522a5617192
  platform: multicopter
  simulated: true
  note: A mission of six legs, flown nose first. Its IMU is sent at 2 Hz.
  streams:
    ATTITUDE:
      sound: [quaternion]
      seen:
        - {what: gaps, size: '3, of up to 10.84 s', when: [2.2, 37], action: false}
    RAW_IMU:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: '2, of up to 16.43 s', when: [2, 37], action: false}
        - {what: gravity_differs, size: up to 9° over 1 s while it accelerates, cause: motion, action: false, faint: true}
        - {what: rotation_differs, size: 'in fast motion, which the rate of the log is too low for', cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0026, 0.0028, 0.0027], within: 0.003}
        gyro_scale: {value: 1, within: 0.05}
    SCALED_IMU2:
      sound: [quaternion, gyro, accel, rotation, gravity, field]
      seen:
        - {what: gaps, size: '2, of up to 16.43 s', when: [2, 37], action: false}
        - {what: gravity_differs, size: up to 9° over 1 s while it accelerates, cause: motion, action: false, faint: true}
        - {what: rotation_differs, size: 'in fast motion, which the rate of the log is too low for', cause: motion, action: false, faint: true}
      truth:
        gyro_bias: {value: [0.0026, 0.0028, 0.0027], within: 0.003}
        gyro_scale: {value: 1, within: 0.05}
    '*':
      sound: [timing, clock, decoding]
      seen:
        - {what: damaged, size: 2 pieces cannot be decoded, action: false, faint: true}
        - {what: stamps_off, size: MAVLink stamps count from boot, cause: by_design, action: false, faint: true}
