// ZYX angles (a, b, c): R = Rz(c) Ry(b) Rx(a). Nothing here depends on the length of q.

#include "trigonometry.glsl"

// The product of two complex numbers, which adds their arguments.
vec2 times(vec2 u, vec2 v) {
    return vec2(u.x * v.x - u.y * v.y, u.x * v.y + u.y * v.x);
}

// Complex numbers with the arguments (a + c) / 2 and (a - c) / 2. Each vanishes at one pole while the
// other stays exact, so the three angles always rebuild the rotation.
vec2 half_sum(vec4 q) {
    precise vec2 sum = vec2(q.w - q.y, q.x + q.z);
    return sum;
}

vec2 half_difference(vec4 q) {
    precise vec2 difference = vec2(q.w + q.y, q.x - q.z);
    return difference;
}

// A complex number with the argument b.
vec2 middle(vec4 q) {
    vec2 sum = half_sum(q), difference = half_difference(q);
    return vec2(sqrt(dot(sum, sum) * dot(difference, difference)), 2.0 * (q.w * q.y - q.x * q.z));
}

// Whether |b| is past the angle with this cotangent. Unlike a float32 sine, that is sharp near a pole.
bool is_past(vec4 q, float cotangent) {
    vec2 b = middle(q);
    return b.x < cotangent * abs(b.y);
}

// With snap, c is 0 and a is atan2(-R12, R11). With from_pole, b counts from -90 degrees.
vec3 rpy_from_quat(vec4 q, bool snap, bool from_pole) {
    vec3 limit = vec3(MAX_OUTER_ANGLE, from_pole ? MAX_OUTER_ANGLE : MAX_MIDDLE_ANGLE, MAX_OUTER_ANGLE);
    vec2 sum = half_sum(q), difference = half_difference(q);
    vec2 a = snap ? times(sum, sum) + times(difference, difference) : times(sum, difference);
    vec2 b = middle(q);
    b = from_pole ? vec2(-b.y, b.x) : b;
    vec2 c = snap ? vec2(1.0, 0.0) : times(sum, vec2(difference.x, -difference.y));
    return clamp(atan2(vec3(a.y, b.y, c.y), vec3(a.x, b.x, c.x)), -limit, limit);
}
