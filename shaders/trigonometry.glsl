// GLSL leaves the precision of its own trigonometry open, so these are minimax polynomials.

const float PI = 3.14159265358979;

// atan2(z.y, z.x), and 0 at the origin. The series is within 5e-8.
float arg(vec2 z) {
    vec2 size = abs(z);
    float t = min(size.x, size.y) / max(max(size.x, size.y), 1e-30);
    float s = t * t;
    float series = -0.33331659 + s * (0.199627039 + s * (-0.139765813 + s * (0.097942322
        + s * (-0.057773554 + s * (0.023040109 + s * -0.00435539784)))));
    float angle = t + t * s * series;
    angle = size.y > size.x ? PI / 2.0 - angle : angle;
    angle = z.x < 0.0 ? PI - angle : angle;
    return z.y < 0.0 ? -angle : angle;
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

// The product of two complex numbers, which adds their arguments.
vec2 times(vec2 a, vec2 b) {
    return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
