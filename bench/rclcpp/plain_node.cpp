// The node that a C++ programmer would write: a typed callback, three angles, a typed publish.
// usage: plain_node TOPIC...

#include <algorithm>
#include <cmath>
#include <geometry_msgs/msg/vector3_stamped.hpp>
#include <rclcpp/rclcpp.hpp>
#include <sensor_msgs/msg/imu.hpp>

using geometry_msgs::msg::Vector3Stamped;
using sensor_msgs::msg::Imu;

// As deep as our own queues, so that neither node loses a burst that the other would keep.
constexpr size_t kDepth = 4000;

int main(int argc, char **argv) {
  rclcpp::init(argc, argv);
  auto node = rclcpp::Node::make_shared("plain");
  std::vector<rclcpp::SubscriptionBase::SharedPtr> subscriptions;
  for (std::string topic : std::vector<std::string>(argv + 1, argv + argc)) {
    auto publisher = node->create_publisher<Vector3Stamped>("~" + topic + "/rpy", kDepth);
    subscriptions.push_back(node->create_subscription<Imu>(topic, kDepth, [publisher](const Imu &imu) {
      const auto &q = imu.orientation;
      Vector3Stamped out;
      out.header = imu.header;
      out.vector.x = std::atan2(2 * (q.w * q.x + q.y * q.z), 1 - 2 * (q.x * q.x + q.y * q.y));
      out.vector.y = std::asin(std::clamp(2 * (q.w * q.y - q.z * q.x), -1.0, 1.0));
      out.vector.z = std::atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z));
      publisher->publish(out);
    }));
  }
  rclcpp::spin(node);
  rclcpp::shutdown();
}
