cmake_minimum_required(VERSION 3.16)
project(quat_gpu_bench C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(rclcpp REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(tf2 REQUIRED)
find_package(tf2_msgs REQUIRED)

foreach(program feeder plain_node tf_node)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} rclcpp::rclcpp tf2::tf2 ${sensor_msgs_TARGETS} ${tf2_msgs_TARGETS})
endforeach()
