// The buffers. An invocation takes four rows, so that every store is of whole, unpadded vec4s.
// Inputs are buffer textures, which llvmpipe loads many times faster than storage blocks.

layout(local_size_x = GROUP_SIZE) in;

layout(binding = IN_QUAT) uniform samplerBuffer in_quat;
layout(binding = IN_PRE) uniform samplerBuffer in_pre;
layout(binding = IN_POST) uniform samplerBuffer in_post;
layout(binding = IN_END) uniform samplerBuffer in_end;
layout(binding = IN_RECIPE) uniform samplerBuffer in_recipe;
layout(binding = IN_MATRIX) uniform samplerBuffer in_matrix;
layout(binding = IN_VECTOR) uniform samplerBuffer in_vector;
layout(binding = IN_FRACTION) uniform samplerBuffer in_fraction;
layout(binding = IN_LINK) uniform samplerBuffer in_link;

// The llvmpipe of Mesa 22 pays for each number that it stores, so there two floats go as one double.
#if PAIRED_STORES
#define Packed dvec2
Packed pack(vec4 v) {
    return dvec2(packDouble2x32(floatBitsToUint(v.xy)), packDouble2x32(floatBitsToUint(v.zw)));
}
#else
#define Packed vec4
#define pack(v) (v)
#endif

layout(std430, binding = OUT_QUAT) restrict writeonly buffer Quats { Packed out_quat[][4]; };
layout(std430, binding = OUT_MATRIX) restrict writeonly buffer Matrices { Packed out_matrix[][3]; };
layout(std430, binding = OUT_VECTOR) restrict writeonly buffer Vectors { Packed out_vector[][3]; };
layout(std430, binding = OUT_FLAGS) restrict writeonly buffer Flags { uint out_flags[]; };
layout(std430, binding = OUT_NUMBER) restrict writeonly buffer Numbers { vec4 out_number[]; };

#define QUAD int(gl_GlobalInvocationID.x)
#define EACH_ROW(f) f(4 * QUAD), f(4 * QUAD + 1), f(4 * QUAD + 2), f(4 * QUAD + 3)

Packed[3] pack_vectors(vec3 a, vec3 b, vec3 c, vec3 d) {
    return Packed[3](pack(vec4(a, b.x)), pack(vec4(b.yz, c.xy)), pack(vec4(c.z, d)));
}

void store_quats(vec4 a, vec4 b, vec4 c, vec4 d) {
    out_quat[QUAD] = Packed[4](pack(a), pack(b), pack(c), pack(d));
}

// Each column of the arguments is stored as a row.
void store_matrices(mat3 a, mat3 b, mat3 c, mat3 d) {
    out_matrix[3 * QUAD] = pack_vectors(a[0], a[1], a[2], b[0]);
    out_matrix[3 * QUAD + 1] = pack_vectors(b[1], b[2], c[0], c[1]);
    out_matrix[3 * QUAD + 2] = pack_vectors(c[2], d[0], d[1], d[2]);
}

void store_vectors(vec3 a, vec3 b, vec3 c, vec3 d) {
    out_vector[QUAD] = pack_vectors(a, b, c, d);
}

void store_flags(uint a, uint b, uint c, uint d) {
    out_flags[QUAD] = a | b << 8 | c << 16 | d << 24;
}
