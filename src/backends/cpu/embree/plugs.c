// Where a mesh needs plugs.
#include "backends/cpu/embree/embree.h"

#include "base/number.h"

#include <math.h>

enum { FEWEST_AROUND = 3 }; // triangles that can surround a vertex

// Of its owner's size. A larger plug is met by more rays for nothing, and a smaller one is missed from less far away.
static const float usual_scale = 1.0f / 64;

typedef struct vertex {
    uint32_t same;  // the first vertex in the same place, which keeps the rest for all of them
    uint32_t owner; // a corner of the widest triangle there, as an index into the indices
    uint32_t count; // of triangles
    float width;    // squared
} vertex;

// Adding 0 makes -0 and 0 one place.
static uint64_t hash_of(const float *point) {
    uint64_t hash = 0;
    for (int axis = 0; axis < 3; axis++) hash = (hash + weft__float_bits(point[axis] + 0.0f)) * 0x9E3779B97F4A7C15u;
    return hash;
}

// Seams and triangle soups repeat their vertices.
static bool weld(vertex *vertices, const float (*points)[3], uint32_t count) {
    int bits = 1;
    while ((1u << bits) < count + count / 2) bits++;
    uint32_t *slots = weft__allocate(sizeof *slots << bits), last = (1u << bits) - 1; // a vertex's number + 1
    for (uint32_t i = 0; slots && i < count; i++) {
        const float *p = points[i];
        vertices[i].same = i;
        if (isnan(p[0] + p[1] + p[2])) continue;
        uint32_t at = (uint32_t)(hash_of(p) >> (64 - bits));
        for (; slots[at]; at = (at + 1) & last) {
            const float *q = points[slots[at] - 1];
            if (p[0] == q[0] && p[1] == q[1] && p[2] == q[2]) break;
        }
        if (!slots[at]) slots[at] = i + 1;
        vertices[i].same = slots[at] - 1;
    }
    weft__free(slots);
    return slots != NULL;
}

// Of its least height.
static float squared_width(const float *a, const float *b, const float *c) {
    double e[3], f[3], area = 0, ab = 0, ac = 0, bc = 0;
    for (int i = 0; i < 3; i++) e[i] = (double)b[i] - a[i], f[i] = (double)c[i] - a[i];
    for (int i = 0; i < 3; i++) {
        double normal = e[(i + 1) % 3] * f[(i + 2) % 3] - e[(i + 2) % 3] * f[(i + 1) % 3];
        area += normal * normal;
        ab += e[i] * e[i];
        ac += f[i] * f[i];
        bc += (f[i] - e[i]) * (f[i] - e[i]);
    }
    double longest = ab > ac ? ab : ac;
    return (float)(area / (longest > bc ? longest : bc));
}

// Yields how many need a plug.
static uint32_t choose_owners(vertex *vertices, const weft__embree_mesh *mesh) {
    uint32_t needy = 0;
    for (uint32_t first = 0; first < 3 * mesh->count; first += 3) {
        const uint32_t *corners = mesh->indices + first;
        if (corners[0] == mesh->point_count) continue;
        float width = squared_width(mesh->points[corners[0]], mesh->points[corners[1]], mesh->points[corners[2]]);
        for (uint32_t k = 0; k < 3; k++) {
            vertex *v = &vertices[vertices[corners[k]].same];
            needy += ++v->count == FEWEST_AROUND;
            if (width < v->width) continue;
            v->width = width;
            v->owner = first + k;
        }
    }
    return needy;
}

// A small copy of the owner, centred on the vertex, but never so small that rounding its corners could uncover that.
static void place_plug(const weft__embree_mesh *mesh, const vertex *v, float plug[3][3]) {
    uint32_t k = v->owner % 3, first = v->owner - k;
    const float *a = mesh->points[mesh->indices[v->owner]], *b = mesh->points[mesh->indices[first + (k + 1) % 3]];
    const float *c = mesh->points[mesh->indices[first + (k + 2) % 3]];
    float scale = 0x1p-20f * (fabsf(a[0]) + fabsf(a[1]) + fabsf(a[2])) / sqrtf(v->width);
    scale = scale > 1 ? 1 : scale > usual_scale ? scale : usual_scale;
    for (int axis = 0; axis < 3; axis++) {
        float e = scale * (b[axis] - a[axis]), f = scale * (c[axis] - a[axis]);
        plug[0][axis] = a[axis] + e;
        plug[1][axis] = a[axis] + f;
        plug[2][axis] = a[axis] - (e + f);
    }
}

void weft__embree_free_plugs(weft__embree_mesh *mesh) {
    weft__free(mesh->plugs);
    weft__free(mesh->plug_indices);
    weft__free(mesh->owners);
}

static bool resize(weft__embree_mesh *mesh, uint32_t count) {
    weft__embree_free_plugs(mesh);
    mesh->plug_count = count;
    mesh->plugs = weft__allocate(count * sizeof *mesh->plugs + WEFT__EMBREE_SPARE_BYTES);
    mesh->plug_indices = weft__allocate(sizeof(uint32_t) * 3 * count + WEFT__EMBREE_SPARE_BYTES);
    mesh->owners = weft__allocate(sizeof(uint32_t) * count + 1);
    if (!mesh->plugs || !mesh->plug_indices || !mesh->owners) return false;
    for (uint32_t i = 0; i < 3 * count; i++) mesh->plug_indices[i] = i;
    return true;
}

bool weft__embree_place_plugs(weft__embree_mesh *mesh) {
    vertex *vertices = weft__allocate((mesh->point_count + (size_t)1) * sizeof *vertices);
    bool has_room = vertices && weld(vertices, mesh->points, mesh->point_count);
    uint32_t count = has_room ? choose_owners(vertices, mesh) : 0;
    if (has_room && (!mesh->plugs || count != mesh->plug_count)) has_room = resize(mesh, count);
    for (uint32_t i = 0, placed = 0; has_room && i < mesh->point_count; i++) {
        if (vertices[i].count < FEWEST_AROUND) continue;
        place_plug(mesh, &vertices[i], mesh->plugs[placed]);
        mesh->owners[placed++] = vertices[i].owner;
    }
    weft__free(vertices);
    return has_room;
}
