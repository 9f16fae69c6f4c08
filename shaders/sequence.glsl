// An EulerSequence of angles.py. Each is ZYX in other axes, so one formula serves all 24.

#include "angles.glsl"

struct Sequence {
    ivec3 axes;  // The body's, the middle and the third axis.
    ivec3 order;  // For each column, which of (a, b, c) it holds.
    bool left_handed, repeated;
};

const Sequence ZYX = Sequence(ivec3(0, 1, 2), ivec3(0, 1, 2), false, false);

// A quaternion whose ZYX angles, and whose poles, are the sequence's.
vec4 as_zyx(vec4 q, Sequence sequence) {
    q.xyz = vec3(q[sequence.axes.x], q[sequence.axes.y], q[sequence.axes.z]);
    q.z = sequence.left_handed ? -q.z : q.z;
    // Ry(-90) Rx(c) Ry(b) Rx(a) is Rz(c) Ry(b - 90) Rx(a).
    precise vec4 pitched = q + vec4(-q.z, -q.w, q.x, q.y);
    return sequence.repeated ? pitched : q;
}

// The sequence's angles, in the order of their columns, from what as_zyx gave.
vec3 angles_in(Sequence sequence, vec4 q, bool snap) {
    vec3 angles = rpy_from_quat(q, snap, sequence.repeated);
    angles.z = sequence.left_handed && !sequence.repeated ? -angles.z : angles.z;
    return vec3(angles[sequence.order.x], angles[sequence.order.y], angles[sequence.order.z]);
}
