// The heading of base in map, from tf2, for each transform of base.
// It fills the buffer in its own callback, which costs less than a TransformListener beside a timer.

#include <tf2/LinearMath/Matrix3x3.h>
#include <tf2/buffer_core.h>

#include <geometry_msgs/msg/vector3_stamped.hpp>
#include <rclcpp/rclcpp.hpp>
#include <tf2_msgs/msg/tf_message.hpp>

using geometry_msgs::msg::Vector3Stamped;
using tf2_msgs::msg::TFMessage;

constexpr size_t kDepth = 4000;

int main(int argc, char **argv) {
  rclcpp::init(argc, argv);
  auto node = rclcpp::Node::make_shared("tf2");
  auto publisher = node->create_publisher<Vector3Stamped>("~/tf/map/base/rpy", kDepth);
  tf2::BufferCore buffer;
  auto subscription = node->create_subscription<TFMessage>("/tf", kDepth, [&](const TFMessage &message) {
    for (const auto &transform : message.transforms) {
      buffer.setTransform(transform, "");
      if (transform.child_frame_id != "base") continue;
      tf2::TimePoint time(std::chrono::nanoseconds(rclcpp::Time(transform.header.stamp).nanoseconds()));
      try {
        const auto found = buffer.lookupTransform("map", "base", time);
        const auto &q = found.transform.rotation;
        Vector3Stamped out;
        out.header = found.header;
        out.header.stamp = transform.header.stamp;
        tf2::Matrix3x3(tf2::Quaternion(q.x, q.y, q.z, q.w)).getRPY(out.vector.x, out.vector.y, out.vector.z);
        publisher->publish(out);
      } catch (const tf2::TransformException &) {
      }
    }
  });
  rclcpp::spin(node);
  rclcpp::shutdown();
}
