// A row's links, interpolated and multiplied by their roles. compute/links.py describes them.

#include "quaternion.glsl"
#include "rows.glsl"

struct Links {
    vec4 given, mount, reference;
    bool replace_input;
};

Links load_links(int row, int count) {
    const vec4 identity = vec4(0.0, 0.0, 0.0, 1.0);
    Links links = Links(identity, identity, identity, false);
    for (int link = row * count; link < (row + 1) * count; link++) {
        // The rows that only fill a work group may lie past the buffer.
        int first = min(3 * link, textureSize(in_link) / (1 + FLOAT64) - 3);
        vec4 rule = texelFetch(in_link, first + 2);
        vec4 q = slerp(normalize(texelFetch(in_link, first)), normalize(texelFetch(in_link, first + 1)), rule.x);
        q = rule.y != 0.0 ? conjugate(q) : q;
        int role = int(rule.z);
        links.given = role == INPUT ? hamilton(links.given, q) : links.given;
        links.mount = role == MOUNT ? hamilton(links.mount, q) : links.mount;
        links.reference = role == REFERENCE ? hamilton(links.reference, q) : links.reference;
        links.replace_input = links.replace_input || role == INPUT;
    }
    return links;
}
