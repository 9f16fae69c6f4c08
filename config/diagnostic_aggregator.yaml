# Groups the node's statuses under Orientation, for rqt_robot_monitor:
#   ros2 run diagnostic_aggregator aggregator_node --ros-args --params-file diagnostic_aggregator.yaml
#
# If the robot has an aggregator already, copy the orientation block into its file.
/**:
  ros__parameters:
    path: Robot
    orientation:
      type: diagnostic_aggregator/GenericAnalyzer
      path: Orientation
      # Matches in any namespace. Change it if the node has another name.
      contains: ["quat_gpu_node: "]
      # The node reports once a second.
      timeout: 5.0
