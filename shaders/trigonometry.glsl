// GLSL leaves the precision of its own trigonometry open, so these are minimax polynomials.

const float PI = 3.14159265358979;

// atan2 of three points at once, which a CPU overlaps, and 0 at the origin. The series is within 5e-8.
vec3 atan2(vec3 y, vec3 x) {
    vec3 t = min(abs(x), abs(y)) / max(max(abs(x), abs(y)), 1e-30);
    vec3 t2 = t * t, t4 = t2 * t2;
    vec3 series = (-0.33331659 + 0.199627039 * t2) + t4 * (-0.139765813 + 0.097942322 * t2)
        + t4 * t4 * (-0.057773554 + 0.023040109 * t2 - 0.00435539784 * t4);
    vec3 angle = t + t * t2 * series;
    angle = mix(angle, PI / 2.0 - angle, greaterThan(abs(y), abs(x)));
    angle = mix(angle, PI - angle, lessThan(x, vec3(0.0)));
    return mix(angle, -angle, lessThan(y, vec3(0.0)));
}

float atan2(float y, float x) {
    return atan2(vec3(y), vec3(x)).x;
}

// sin(angle). The series is within 5e-9.
float sine(float angle) {
    precise float half_turns = angle / PI;
    precise float nearest = roundEven(half_turns);
    precise float x = (half_turns - nearest) * PI;
    float s = x * x;
    float series = -0.166666571 + s * (0.00833301729 + s * (-0.000198066151 + s * 2.60005459e-6));
    return (x + x * s * series) * (fract(nearest / 2.0) == 0.0 ? 1.0 : -1.0);
}
