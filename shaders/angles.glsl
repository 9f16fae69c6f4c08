// ZYX angles (a, b, c): R = Rz(c) Ry(b) Rx(a).

#include "trigonometry.glsl"

// As complex numbers, sum has the argument (a + c) / 2 and difference (a - c) / 2. Each vanishes at
// one pole and the other stays exact there, so the three angles always rebuild the rotation.
// Where |b| is past snap_angle, c is 0 and a is atan2(-R12, R11).
vec3 rpy_from_quat(vec4 q, float snap_angle) {
    precise vec2 sum = vec2(q.w - q.y, q.x + q.z);
    precise vec2 difference = vec2(q.w + q.y, q.x - q.z);

    float cos_b = sqrt(dot(sum, sum) * dot(difference, difference));
    float sin_b = 2.0 * (q.w * q.y - q.x * q.z);
    float b = clamp(arg(vec2(cos_b, sin_b)), -MAX_MIDDLE_ANGLE, MAX_MIDDLE_ANGLE);

    bool snap = abs(b) > snap_angle;
    float a = arg(snap ? times(sum, sum) + times(difference, difference) : times(sum, difference));
    float c = snap ? 0.0 : arg(times(sum, vec2(difference.x, -difference.y)));
    return vec3(clamp(a, -MAX_OUTER_ANGLE, MAX_OUTER_ANGLE), b, clamp(c, -MAX_OUTER_ANGLE, MAX_OUTER_ANGLE));
}
