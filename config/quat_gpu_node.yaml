# All settings of the node, with their default values. Copy this file, edit it, and start the node with it:
#   ros2 launch quat_gpu_node quat_gpu_node.launch.py params_file:=my_robot.yaml
#
# /** matches the node under any name and namespace.
# Write none for an empty string, because Humble's `ros2 param load` cannot read empty strings.
/**:
  ros__parameters:
    # The input topics. If this and tf_pairs are empty, every topic with one orientation per message is
    # read. Example: [/imu/data, /odom]. ROS cannot read an empty list, so write [""] for one.
    topics: [""]
    # Pairs of TF frames to use as inputs. map:base_link gives the orientation of base_link in map. If
    # this is set, only the topics that you name in topics are read as well.
    tf_pairs: [""]

    # --- The sensor. To use these, name its topic in topics, or set them under per_topic. ---

    # The topic's type, such as sensor_msgs/msg/Imu. It lets the node subscribe before there is a
    # publisher.
    message_type: none
    # The field that contains the quaternion, such as pose.orientation. It is needed if a message has
    # several quaternions, or stores one in a plain array.
    field: none
    # The order of the quaternion's four numbers. With auto, the message type or file format decides.
    # Values: auto, xyzw or wxyz.
    order: auto
    # Invert the quaternion. Use this if the sensor reports the orientation of the world in its own frame.
    invert: false
    # The axis convention of the input. auto means ned_frd for PX4, and otherwise enu_flu, as in ROS.
    # Values: auto, enu_flu or ned_frd.
    convention: auto
    # Estimate an IMU's orientation from its gyro and accelerometer, and ignore the quaternion in the
    # message.
    fuse: false
    # How the sensor is mounted: its roll, pitch and yaw in the robot's frame. The result is then the
    # orientation of the robot. Write each angle with a decimal point, because ROS rejects a mixed list
    # such as [0, 0, 90.5].
    mount_rpy_deg: [0.0, 0.0, 0.0]
    # The sensor's TF frame. Set it if the frame in the messages is missing or wrong.
    source_frame: none
    # Seconds to add to the timestamps. Use a negative value if they are late.
    time_offset: 0.0

    # --- An IMU's gyro, accelerometer and magnetometer. These also describe one sensor. ---

    # The Imu topic that has this IMU's acceleration, if the driver publishes it separately.
    accel_topic: none
    # The topic that has this IMU's magnetic field. With fuse, it makes the heading absolute.
    mag_topic: none
    # true = scale * axes(published) - bias, in rad/s and m/s2. The axes are the published ones that are
    # the true X, Y and Z, such as y,x,-z.
    gyro_axes: x,y,z
    gyro_scale: 1.0
    gyro_bias: [0.0, 0.0, 0.0]
    accel_axes: x,y,z
    accel_scale: 1.0
    accel_bias: [0.0, 0.0, 0.0]
    # true = matrix * (axes(published) - bias), in tesla. The matrix is written row by row.
    mag_axes: x,y,z
    mag_bias: [0.0, 0.0, 0.0]
    mag_matrix: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
    # The magnetic declination, positive to the east. Yaw then counts from true east.
    declination_deg: 0.0
    # Standard deviations in SI units. Unless all three are 0, they replace a covariance in corrected.
    orientation_stddev: [0.0, 0.0, 0.0]
    gyro_stddev: [0.0, 0.0, 0.0]
    accel_stddev: [0.0, 0.0, 0.0]
    # Broadcast the orientation on /tf, from output_world_frame (odom for an IMU) to the body frame.
    publish_tf: false

    # --- The result ---

    # Give the orientation of this frame, such as base_link. The sensor's mount is looked up in TF. Set
    # either this or mount_rpy_deg.
    target_frame: none
    # The roll, pitch and yaw of the input's world frame in the output's world frame.
    world_rpy_deg: [0.0, 0.0, 0.0]
    # The name of the body frame in the outputs. With none, target_frame is used.
    output_frame: none
    # The name of the world frame in the outputs. With none, the input's name is used.
    output_world_frame: none
    # Use the first valid sample as zero: its yaw (heading), its roll and pitch (level), or all three
    # (attitude). Values: none, heading, level or attitude.
    zero: none
    # A reference topic or TF pair to compare with. The result is the rotation from the reference to the
    # input.
    relative_to: none
    # The longest gap, in seconds, across which the relative_to stream is interpolated.
    max_gap: 0.5
    # The axis convention of the results. ned_frd gives aviation angles: yaw is clockwise from north, and
    # pitch is positive with the nose up. Values: enu_flu or ned_frd.
    output_convention: enu_flu
    # The Euler sequence. Upper case is intrinsic and lower case is extrinsic, as in SciPy.
    euler: ZYX
    # Let roll and yaw (the first and last Euler angle) continue past 180 degrees instead of wrapping.
    unwrap: false
    # Report an error if the tilt exceeds this, or if it is unknown because data is missing or invalid. 0
    # turns the check off.
    max_tilt_deg: 0.0
    # The names of the angles about X, Y and Z: roll, pitch, yaw (ros) or pitch, yaw, roll (graphics).
    naming: ros
    # In gimbal lock, set yaw to 0. For another Euler sequence, this is the angle about its world axis.
    snap_at_lock: false
    # Flag gimbal lock when |sin(pitch)| exceeds this. For another Euler sequence, the cosine of the
    # distance to gimbal lock is used.
    lock_threshold: 0.99999
    # Flag a sample as near gimbal lock when |pitch| exceeds this. For any Euler sequence, 80 means within
    # 10 degrees of gimbal lock.
    near_lock_deg: 80.0

    # --- Diagnostics. These are the thresholds for the findings on /diagnostics. ---

    # How far an IMU's orientation may differ from the measured direction of gravity.
    gravity_tolerance_deg: 10.0
    # Report a jump when the orientation changes by this much more than the motion explains.
    jump_deg: 10.0
    # How fast an IMU's heading may drift at rest.
    drift_deg_per_min: 3.0
    # Report a gap when the time between two samples exceeds both this and five normal intervals.
    dropout_seconds: 0.1
    # Report a regularly published topic as stopped after this long without a message.
    stale_seconds: 2.0
    # Report an error if a stream's rate is below this. 0 turns the check off.
    min_rate_hz: 0.0
    # The codes of findings that become notes, such as gaps.
    ignore: [""]

    # --- The node ---

    # The compute device. auto tries a GPU first, then Mesa's llvmpipe (software), then SciPy (cpu). You
    # can also give gpu or an EGL device index.
    device: auto
    # The QoS reliability of the subscription. auto is reliable if all publishers of the topic are
    # reliable, and otherwise best effort. Values: auto, reliable or best_effort.
    reliability: auto
    # Collect samples for this many seconds and process them together. This saves CPU but adds latency.
    batch_window: 0.0

    # Settings for one topic. All of the above can be used here, except topics, tf_pairs,
    # output_convention, naming, device and batch_window.
    # per_topic:
    #   /imu/data:
    #     order: wxyz
    #     mount_rpy_deg: [180.0, 0.0, 0.0]
