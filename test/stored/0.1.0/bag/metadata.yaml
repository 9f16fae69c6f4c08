rosbag2_bagfile_information:
  version: 5
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  duration:
    nanoseconds: 25000000
  message_count: 34
  topics_with_message_count:
  - topic_metadata:
      name: /imu/data
      type: sensor_msgs/msg/Imu
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /tf
      type: tf2_msgs/msg/TFMessage
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 2
  - topic_metadata:
      name: /quat_gpu_node/imu/data/gimbal_lock
      type: std_msgs/msg/Bool
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 0, sec: 0}\n  depth: 1\n  durability: 1\n  history: 1\n  lifespan:\
        \ {nsec: 0, sec: 0}\n  liveliness: 1\n  liveliness_lease_duration: {nsec:\
        \ 0, sec: 0}\n  reliability: 1"
    message_count: 1
  - topic_metadata:
      name: /quat_gpu_node/imu/data/rpy
      type: geometry_msgs/msg/Vector3Stamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /quat_gpu_node/imu/data/rpy_deg
      type: geometry_msgs/msg/Vector3Stamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /quat_gpu_node/imu/data/quaternion
      type: geometry_msgs/msg/QuaternionStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /quat_gpu_node/imu/data/matrix
      type: std_msgs/msg/Float64MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /quat_gpu_node/imu/data/batch
      type: sensor_msgs/msg/PointCloud2
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 1
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - bag_0.mcap
  files:
  - path: bag_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
    duration:
      nanoseconds: 25000000
    message_count: 34
