cmake_minimum_required(VERSION 3.16)
project(quat_gpu_bench C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(rclcpp REQUIRED)
find_package(sensor_msgs REQUIRED)

foreach(program feeder plain_node)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} rclcpp::rclcpp ${sensor_msgs_TARGETS})
endforeach()
