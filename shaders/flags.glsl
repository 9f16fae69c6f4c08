// The bits of Flag.

uint norm_flags(vec4 q) {
    const float low = 1.0 - UNIT_TOLERANCE, high = 1.0 + UNIT_TOLERANCE;
    float square = dot(q, q);
    return square < low * low || square > high * high ? NOT_UNIT : 0u;
}

// Angles are compared, as float32 sines are too coarse near a pole.
uint lock_flags(float middle, float lock_angle, float near_lock_angle) {
    return (abs(middle) > lock_angle ? GIMBAL_LOCK : 0u) | (abs(middle) > near_lock_angle ? NEAR_LOCK : 0u);
}
