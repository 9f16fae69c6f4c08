// The bits of Flag.

#include "angles.glsl"

uint norm_flags(vec4 q) {
    const float low = 1.0 - UNIT_TOLERANCE, high = 1.0 + UNIT_TOLERANCE;
    float square = dot(q, q);
    return square < low * low || square > high * high ? NOT_UNIT : 0u;
}

uint lock_flags(vec4 q, float lock_cotangent, float near_lock_cotangent) {
    return (is_past(q, lock_cotangent) ? GIMBAL_LOCK : 0u)
        | (is_past(q, near_lock_cotangent) ? NEAR_LOCK : 0u);
}
