// GLSL leaves the precision of its own trigonometry open, and has none for doubles.

#if FLOAT64

// Taylor series, to within rounding: atan from 0 to 1, and sin from -pi / 2 to pi / 2.
vec3 atan_series(vec3 t) {
    // Past tan(pi / 8), it converges faster about 1 than about 0.
    bvec3 far = greaterThan(t, vec3(0.41421356));
    vec3 u = mix(t, (t - 1.0) / (t + 1.0), far), sum = vec3(0.0);
    for (int n = 39; n > 0; n -= 2) sum = 1.0 / float(n) - u * u * sum;
    return u * sum + mix(vec3(0.0), vec3(PI / 4.0), far);
}

float sin_series(float x) {
    float sum = 1.0;
    for (int n = 21; n > 1; n -= 2) sum = 1.0 - (1.0 / float(n * (n - 1))) * x * x * sum;
    return x * sum;
}

#else

// Minimax polynomials: atan from 0 to 1, within 5e-8, and sin from -pi / 2 to pi / 2, within 5e-9.
vec3 atan_series(vec3 t) {
    vec3 t2 = t * t, t4 = t2 * t2;
    vec3 series = (-0.33331659 + 0.199627039 * t2) + t4 * (-0.139765813 + 0.097942322 * t2)
        + t4 * t4 * (-0.057773554 + 0.023040109 * t2 - 0.00435539784 * t4);
    return t + t * t2 * series;
}

float sin_series(float x) {
    float s = x * x;
    float series = -0.166666571 + s * (0.00833301729 + s * (-0.000198066151 + s * 2.60005459e-6));
    return x + x * s * series;
}

#endif

// atan2 of three points at once, which a CPU overlaps, and 0 at the origin.
vec3 atan2(vec3 y, vec3 x) {
    vec3 angle = atan_series(min(abs(x), abs(y)) / max(max(abs(x), abs(y)), 1e-30));
    angle = mix(angle, PI / 2.0 - angle, greaterThan(abs(y), abs(x)));
    angle = mix(angle, PI - angle, lessThan(x, vec3(0.0)));
    return mix(angle, -angle, lessThan(y, vec3(0.0)));
}

float atan2(float y, float x) {
    return atan2(vec3(y), vec3(x)).x;
}

// sin(pi * half_turns), which is exactly 0 at whole numbers.
float sin_pi(float half_turns) {
    precise float nearest = roundEven(half_turns);
    precise float x = (half_turns - nearest) * PI;
    return sin_series(x) * (fract(nearest / 2.0) == 0.0 ? 1.0 : -1.0);
}

float sine(float angle) {
    return sin_pi(angle / PI);
}
