# Every setting of the node, at its default. Copy this file, edit it, and pass it on:
#   ros2 launch quat_gpu_node quat_gpu_node.launch.py params_file:=my_robot.yaml
#
# /** matches the node under any name and namespace.
# none stands for empty text, which Humble's `ros2 param load` cannot read.
/**:
  ros__parameters:
    # The inputs, such as [/imu/data, /odom]. ROS cannot read an empty list, so [""] stands for one:
    # the node then takes every topic in its namespace whose messages hold one orientation.
    topics: [""]
    # Inputs from TF, such as ["map:base_link"]: the second frame's orientation in the first.
    # With these, no topic is taken unless topics names it.
    tf_pairs: [""]

    # --- The sensor. To change these, name it in topics, or set them under per_topic. ---

    # The type, such as sensor_msgs/msg/Imu, so that the topic is subscribed before it is published.
    message_type: none
    # The dotted path of the quaternion, where a type has several or holds it in a plain array.
    field: none
    # The order of the four stored numbers: xyzw, wxyz, or auto for what the message type says.
    order: auto
    # The input is the inverse rotation: the world as seen by the sensor.
    invert: false
    # The input's axes: enu_flu, ned_frd, or auto (ned_frd for PX4). The output is always enu_flu.
    convention: auto
    # Estimate an IMU's orientation from its gyro and accelerometer. The heading is then relative.
    fuse: false
    # The sensor's roll, pitch and yaw in the robot's frame, which are taken out of the result.
    # Give every angle a decimal point: ROS refuses a mixed list such as [0, 0, 90.5].
    mount_rpy_deg: [0.0, 0.0, 0.0]
    # The sensor's frame, where its messages leave that empty or wrong.
    source_frame: none
    # Seconds that are added to the stamps. It is negative for a sensor whose stamps are late.
    time_offset: 0.0

    # --- The result ---

    # In place of mount_rpy_deg: take the mount from TF, to give this frame's orientation.
    target_frame: none
    # The roll, pitch and yaw of the input's world frame in the output's world frame.
    world_rpy_deg: [0.0, 0.0, 0.0]
    # The name of the rotated body frame. none takes target_frame.
    output_frame: none
    # The name of the rotated world frame. none takes the input's.
    output_world_frame: none
    # What of the first valid sample counts as zero: none, heading, level or attitude.
    zero: none
    # Another topic. The result is the rotation from its orientation to this one's.
    relative_to: none
    # The relative_to topic is never interpolated across more seconds than this.
    max_gap: 0.5
    # The results' axes: enu_flu, or ned_frd for a pilot's angles.
    output_convention: enu_flu
    # The angles' sequence: intrinsic in upper case, extrinsic in lower case, or a name such as sxyz.
    euler: ZYX
    # Let the two outer angles count whole revolutions.
    unwrap: false
    # A tilt past this is flagged and is an error, as is a silent or invalid stream. 0 sets no limit.
    max_tilt_deg: 0.0
    # Labels of the angles about X, Y and Z: roll, pitch, yaw (ros) or pitch, yaw, roll (graphics).
    naming: ros
    # In gimbal lock, set yaw, or the angle about the sequence's world axis, to 0.
    snap_at_lock: false
    # Gimbal lock is flagged where the cosine of the distance to a pole is past this.
    lock_threshold: 0.99999
    # Nearness to lock is flagged where the middle angle is this far from midway between its poles.
    near_lock_deg: 80.0

    # --- Health. These change what /diagnostics says, never the result. ---

    # An IMU's orientation may disagree with gravity by this much.
    gravity_tolerance_deg: 10.0
    # A step this much larger than the motion explains is a jump.
    jump_deg: 10.0
    # An IMU's heading may drift this fast at rest.
    drift_deg_per_min: 3.0
    # An interval longer than this, and than five usual ones, is a gap.
    dropout_seconds: 0.1
    # A steady topic that is silent for longer than this has stopped.
    stale_seconds: 2.0

    # --- The node ---

    # auto, gpu, software (Mesa's llvmpipe), cpu (SciPy), or an EGL device index.
    device: auto
    # reliable, best_effort, or auto: reliable while all of a topic's publishers are.
    reliability: auto
    # Seconds that a sample may wait for others, to save CPU. 0 takes what has arrived.
    batch_window: 0.0

    # One topic's own settings: any of the above but topics, output_convention, naming, device and batch_window.
    # per_topic:
    #   /imu/data:
    #     order: wxyz
    #     mount_rpy_deg: [180.0, 0.0, 0.0]
