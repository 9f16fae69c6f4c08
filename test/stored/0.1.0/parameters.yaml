/robot/quat_gpu_node:
  ros__parameters:
    batch_window: 0.02
    convention: ned_frd
    degrees: true
    device: cpu
    drift_deg_per_min: 5.0
    dropout_seconds: 0.25
    field: orientation
    gravity_tolerance_deg: 12.0
    invert: true
    jump_deg: 20.0
    lock_threshold: 0.9999
    max_gap: 0.25
    mount_rpy_deg: [180.0, 0.0, 90.0]
    naming: graphics
    near_lock_deg: 75.0
    order: wxyz
    output_frame: imu_level
    output_world_frame: odom_enu
    per_topic:
      /imu/rear:
        invert: false
        target_frame: base_link
    relative_to: /imu/rear
    reliability: reliable
    snap_at_lock: true
    source_frame: imu_link
    stale_seconds: 4.0
    target_frame: ''
    topics: [/imu/data, /imu/rear]
    unwrap: true
    use_sim_time: false
    world_rpy_deg: [0.0, 0.0, 3.5]
    zero: heading
