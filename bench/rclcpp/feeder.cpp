// Publishes a moving IMU on /imu0, /imu1... in turn, takes a node's angles, and checks and times each.
// usage: feeder NODE TOPICS OTHER_TOPICS MOUNT_YAW_DEG [corrected|batch|unheard|pair]
// With `unheard` it takes no angles. With `pair` the motion is odom -> base on /tf, under a slower map -> odom.
// Each input line "RATE SECONDS" is one run, where RATE is over all topics. It is answered by a line of JSON.

#include <algorithm>
#include <cmath>
#include <geometry_msgs/msg/vector3_stamped.hpp>
#include <iostream>
#include <mutex>
#include <rclcpp/rclcpp.hpp>
#include <sensor_msgs/msg/imu.hpp>
#include <sensor_msgs/msg/point_cloud2.hpp>
#include <sensor_msgs/msg/temperature.hpp>
#include <tf2_msgs/msg/tf_message.hpp>
#include <thread>

using namespace std::chrono;
using geometry_msgs::msg::Vector3Stamped;
using sensor_msgs::msg::Imu;
using tf2_msgs::msg::TFMessage;

constexpr size_t kDepth = 4000;
constexpr double kGravity = 9.80665, kYawRate = 0.8, kRoll = 0.4, kRollRate = 2.0;

int64_t now_ns() { return nanoseconds(system_clock::now().time_since_epoch()).count(); }
double seconds_of(int64_t stamp_ns) { return stamp_ns % 10'000'000'000'000 * 1e-9; }

// A body that rolls from side to side while it turns, seen by a sensor that is turned about its Z.
Imu reading_at(int64_t stamp_ns, double mount) {
  double t = seconds_of(stamp_ns), roll = kRoll * std::sin(kRollRate * t), yaw = kYawRate * t;
  auto in_sensor = [mount](auto &vector, double x, double y, double z) {
    vector.x = x * std::cos(mount) + y * std::sin(mount);
    vector.y = y * std::cos(mount) - x * std::sin(mount);
    vector.z = z;
  };
  Imu imu;
  imu.header.stamp = rclcpp::Time(stamp_ns);
  imu.header.frame_id = "imu_link";
  imu.orientation.x = std::sin(roll / 2) * std::cos((yaw - mount) / 2);
  imu.orientation.y = std::sin(roll / 2) * std::sin((yaw - mount) / 2);
  imu.orientation.z = std::cos(roll / 2) * std::sin((yaw + mount) / 2);
  imu.orientation.w = std::cos(roll / 2) * std::cos((yaw + mount) / 2);
  double roll_rate = kRoll * kRollRate * std::cos(kRollRate * t);
  in_sensor(imu.angular_velocity, roll_rate, kYawRate * std::sin(roll), kYawRate * std::cos(roll));
  in_sensor(imu.linear_acceleration, 0, kGravity * std::sin(roll), kGravity * std::cos(roll));
  return imu;
}

TFMessage link_of(const char *parent, const char *child, int64_t stamp_ns, geometry_msgs::msg::Quaternion rotation) {
  TFMessage message;
  auto &link = message.transforms.emplace_back();
  link.header.stamp = rclcpp::Time(stamp_ns);
  link.header.frame_id = parent;
  link.child_frame_id = child;
  link.transform.rotation = rotation;
  return message;
}

double error_of(const Vector3Stamped &rpy) {
  double t = seconds_of(rclcpp::Time(rpy.header.stamp).nanoseconds());
  return std::max({std::abs(rpy.vector.x - kRoll * std::sin(kRollRate * t)), std::abs(rpy.vector.y),
                   std::abs(std::remainder(rpy.vector.z - kYawRate * t, 2 * M_PI))});
}

int main(int argc, char **argv) {
  rclcpp::init(0, nullptr, rclcpp::InitOptions(), rclcpp::SignalHandlerOptions::None);
  auto node = rclcpp::Node::make_shared("feeder");
  const std::string also = argc > 5 ? argv[5] : "";
  const double mount = std::stod(argv[4]) * M_PI / 180;

  std::mutex lock;
  std::vector<int64_t> latencies_ns;
  double worst_error = 0;
  auto on_angles = [&](const Vector3Stamped &rpy) {
    std::lock_guard guard(lock);
    latencies_ns.push_back(now_ns() - rclcpp::Time(rpy.header.stamp).nanoseconds());
    worst_error = std::max(worst_error, error_of(rpy));
  };
  auto answers = [&] {
    std::lock_guard guard(lock);
    return latencies_ns.size();
  };

  std::vector<rclcpp::Publisher<Imu>::SharedPtr> publishers;
  std::vector<std::shared_ptr<void>> others;
  std::vector<rclcpp::SubscriptionBase::SharedPtr> subscriptions;
  for (int number = 0; number < std::stoi(argv[2]); ++number) {
    std::string topic = "/imu" + std::to_string(number), prefix = "/" + (argv[1] + topic) + "/";
    publishers.push_back(node->create_publisher<Imu>(topic, kDepth));
    if (also != "unheard")
      subscriptions.push_back(node->create_subscription<Vector3Stamped>(prefix + "rpy", kDepth, on_angles));
    if (also == "corrected")
      subscriptions.push_back(node->create_subscription<Imu>(prefix + also, kDepth, [](const Imu &) {}));
    if (also == "batch")
      subscriptions.push_back(node->create_subscription<sensor_msgs::msg::PointCloud2>(
          prefix + also, kDepth, [](const sensor_msgs::msg::PointCloud2 &) {}));
  }
  rclcpp::Publisher<TFMessage>::SharedPtr tf;
  if (also == "pair") {
    tf = node->create_publisher<TFMessage>("/tf", kDepth);
    const std::string topic = "/" + (argv[1] + std::string("/tf/map/base/rpy"));
    subscriptions.push_back(node->create_subscription<Vector3Stamped>(topic, kDepth, on_angles));
  }
  for (int number = 0; number < std::stoi(argv[3]); ++number)
    others.push_back(node->create_publisher<sensor_msgs::msg::Temperature>("/other" + std::to_string(number), 1));
  std::thread spinner([&] { rclcpp::spin(node); });

  auto is_matched = [](const auto &subscription) { return subscription->get_publisher_count() > 0; };
  auto is_heard = [](const auto &publisher) { return publisher->get_subscription_count() > 0; };
  for (int tries = 0; !std::all_of(subscriptions.begin(), subscriptions.end(), is_matched) ||
                      !std::all_of(publishers.begin(), publishers.end(), is_heard); ++tries) {
    if (tries == 600) std::_Exit(1);
    std::this_thread::sleep_for(100ms);
  }

  for (double rate, seconds; std::cin >> rate >> seconds;) {
    const size_t count = std::lround(rate * seconds);
    const auto start = steady_clock::now();
    for (size_t number = 0; number < count; ++number) {
      std::this_thread::sleep_until(start + nanoseconds(std::llround(number * 1e9 / rate)));
      const int64_t stamp_ns = now_ns();
      const Imu imu = reading_at(stamp_ns, mount);
      // As AMCL does, the correction is stamped ahead.
      if (tf && number % 10 == 0) tf->publish(link_of("map", "odom", stamp_ns + 500'000'000, Imu().orientation));
      if (tf) tf->publish(link_of("odom", "base", stamp_ns, imu.orientation));
      else publishers[number % publishers.size()]->publish(imu);
    }
    const double sent_rate = (count - 1) / duration<double>(steady_clock::now() - start).count();
    for (size_t before = -1; answers() < count && answers() != before;) {
      before = answers();
      for (int tries = 0; tries < 100 && answers() < count; ++tries) std::this_thread::sleep_for(10ms);
    }

    std::lock_guard guard(lock);
    std::sort(latencies_ns.begin(), latencies_ns.end());
    auto latency = [&](double share) {
      return latencies_ns.empty() ? 1e9 : latencies_ns[share * (latencies_ns.size() - 1)] * 1e-9;
    };
    std::cout << "{\"sent\": " << count << ", \"received\": " << latencies_ns.size() << ", \"rate\": " << sent_rate
              << ", \"p50\": " << latency(0.5) << ", \"p99\": " << latency(0.99) << ", \"slowest\": " << latency(1)
              << ", \"worst_error\": " << worst_error << "}" << std::endl;
    latencies_ns.clear();
  }
  rclcpp::shutdown();
  spinner.join();
}
