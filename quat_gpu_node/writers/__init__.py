"""Tables and ROS 2 bags, written whole or not at all."""
