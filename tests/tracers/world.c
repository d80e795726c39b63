#include "world.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t point_bytes(const model *m) { return (size_t)m->point_count * (m->kind == BOXES ? 24 : 16); }
static size_t index_bytes(const model *m) { return (size_t)m->count * (m->kind == MESH ? 12 : 4); }

model *add_model(world *w, uint32_t kind, uint32_t count, uint32_t point_count) {
    assert_true(w->model_count < MOST_MODELS);
    model *m = &w->models[w->model_count++];
    *m = (model){.kind = kind, .count = count, .point_count = point_count};
    m->points = calloc(1, point_bytes(m));
    m->indices = calloc(1, index_bytes(m));
    assert_true(m->points && m->indices);
    return m;
}

// Each face has its own vertices, which along its edges are the same floats as its neighbours'.
model *add_cube(world *w, uint32_t cuts, bool is_round) {
    uint32_t side = cuts + 1;
    model *m = add_model(w, MESH, 12 * cuts * cuts, 6 * side * side);
    uint32_t *index = m->indices;
    for (uint32_t point = 0; point < m->point_count; point++) {
        uint32_t face = point / (side * side), x = point % side, y = point / side % side;
        int whole[3];
        whole[face % 3] = face < 3 ? (int)cuts : -(int)cuts;
        whole[(face + 1) % 3] = 2 * (int)x - (int)cuts;
        whole[(face + 2) % 3] = 2 * (int)y - (int)cuts;
        double length = is_round ? sqrt(whole[0] * whole[0] + whole[1] * whole[1] + whole[2] * whole[2]) : cuts;
        for (int axis = 0; axis < 3; axis++) m->points[4 * point + axis] = (float)(whole[axis] / length);
        if (x == cuts || y == cuts) continue;
        // Triangles start at each of their corners in turn, and wind both ways.
        uint32_t halves[2][3] = {{point, point + 1, point + side}, {point + 1, point + side, point + side + 1}};
        for (uint32_t i = 0; i < 6; i++) *index++ = halves[i / 3][(i + (i < 3 ? x : y)) % 3];
    }
    return m;
}

placement *add_placement(world *w) {
    assert_true(w->placement_count < MOST_PLACEMENTS);
    placement *p = &w->placements[w->placement_count++];
    *p = (placement){w->model_count - 1, {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}, 0xFF, true};
    return p;
}

static void create_geometry(weft_device *device, model *m, weft_error **error) {
    m->point_buffer = test_buffer(device, m->points, point_bytes(m));
    weft_buffer *points = m->point_buffer, *indices = test_buffer(device, m->indices, index_bytes(m));
    if (m->kind == MESH)
        m->geometry = weft_mesh_create(
            device, WEFT_MESH_DESC(.vertices = points, .triangles = indices, .flags = m->flags), error);
    else if (m->kind == BOXES)
        m->geometry = weft_procedural_create(device, WEFT_PROCEDURAL_DESC(.boxes = points, .flags = m->flags), error);
    else
        m->geometry = weft_curve_create(
            device, WEFT_CURVE_DESC(.points = points, .segments = indices, .basis = m->kind, .flags = m->flags), error);
}

static void add_instance(world *w, const placement *p, weft_error **error) {
    float columns[16] = {[15] = 1};
    for (int i = 0; i < 12; i++) columns[i % 4 * 4 + i / 4] = p->rows[i / 4][i % 4];
    uint32_t instance = weft_accel_add(w->accel, w->models[p->model].geometry, columns, error);
    weft_accel_set_mask(w->accel, instance, p->mask, error);
    weft_accel_set_opaque(w->accel, instance, p->is_opaque, error);
}

void build_world(weft_device *device, world *w) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(device);
    for (model *m = w->models; m < w->models + w->model_count; m++) {
        if (m->geometry)
            weft_buffer_write(m->point_buffer, 0, m->points, point_bytes(m), &error);
        else
            create_geometry(device, m, &error);
        weft_stream_build_geometry(stream, m->geometry, WEFT_PREFER_UPDATE, &error);
    }
    if (!w->accel) {
        w->accel = weft_accel_create(device, NULL, &error);
        for (uint32_t i = 0; i < w->placement_count; i++) add_instance(w, &w->placements[i], &error);
    }
    weft_stream_build_accel(stream, w->accel, WEFT_PREFER_UPDATE, &error);
    if (error) unbuild_world(w);
    TEST_OK(error);
}

void unbuild_world(world *w) {
    weft_accel_release(w->accel);
    w->accel = NULL;
    for (model *m = w->models; m < w->models + w->model_count; m++) {
        weft_geometry_release(m->geometry);
        m->geometry = NULL;
    }
}

void free_world(world *w) {
    unbuild_world(w);
    for (model *m = w->models; m < w->models + w->model_count; m++) {
        free(m->points);
        free(m->indices);
    }
    *w = (world){0};
}

uint32_t random_below(uint64_t *seed, uint32_t end) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((*seed >> 32) * end >> 32);
}

float random_float(uint64_t *seed) { return (float)random_below(seed, 1 << 24) * 0x1p-23f - 1; }

void random_turn(uint64_t *seed, float size, float rows[3][4]) {
    float normal[3], square = 0;
    for (int i = 0; i < 3; i++) normal[i] = random_float(seed), square += normal[i] * normal[i];
    for (int column = 0; column < 3; column++) {
        float stretch = size * (1 + 0.4f * random_float(seed)) * (random_below(seed, 2) ? 1.0f : -1.0f);
        for (int row = 0; row < 3; row++)
            rows[row][column] = stretch * ((float)(row == column) - 2 * normal[row] * normal[column] / square +
                                           0.1f * random_float(seed));
    }
}

uint32_t ray_scale(void) { return (uint32_t)test_setting("WEFT_TEST_RAY_SCALE", 1); }

static const char trace_source[] =
    "struct Answer { QueryHit closest, asked; uint any, padding; };\n"
    "kernel void trace(accel scene, const Ray *rays, const uint *masks, const float *boxes, Answer *answers) {\n"
    "    uint i = dispatch_x();\n"
    "    Ray ray = rays[i];\n"
    "    SurfaceHit hit = scene.intersect(ray, masks[i]);\n"
    "    answers[i].closest = QueryHit{hit.inst, hit.prim, hit.bary, hit.miss() ? 0u : 1u, hit.committed_ray_t};\n"
    "    answers[i].any = scene.intersect_any(ray, masks[i]);\n"
    "    answers[i].asked = scene.query_all(ray, masks[i]) {\n"
    "        on_surface (candidate) {\n"
    "            if ((candidate.inst + candidate.prim) % 3 != 0) commit();\n"
    "        }\n"
    "        on_procedural (box) {\n"
    "            float4x4 to_world = scene.instance_transform(box.inst);\n"
    "            float3x3 to_object = inverse(float3x3(to_world));\n"
    "            float3 origin = to_object * (ray.origin - to_world[3].xyz), direction = to_object * ray.direction;\n"
    "            const float *b = boxes + 6 * box.prim;\n"
    "            float3 low = (float3(b[0], b[1], b[2]) - origin) / direction;\n"
    "            float3 high = (float3(b[3], b[4], b[5]) - origin) / direction;\n"
    "            float3 near = min(low, high), far = max(low, high);\n"
    "            float t = max(near.x, max(near.y, near.z));\n"
    "            if (t <= min(far.x, min(far.y, far.z))) commit(t);\n"
    "        }\n"
    "    };\n"
    "}\n";

// It outlasts each test, since a software driver would take seconds to compile it again.
static weft_kernel *trace_kernel;
static weft_device *trace_device;

void release_trace_kernel(void) {
    weft_kernel_release(trace_kernel);
    trace_kernel = NULL;
    trace_device = NULL;
}

static weft_kernel *trace_kernel_for(weft_device *device) {
    if (device == trace_device) return trace_kernel;
    release_trace_kernel();
    trace_kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.source = trace_source, .tuning = WEFT_TUNING_NEVER));
    weft_kernel_retain(trace_kernel);
    trace_device = device;
    return trace_kernel;
}

void trace_rays(weft_device *device, const world *w, const weft_ray *rays, const uint32_t *masks, uint32_t count,
                answer *answers) {
    weft_buffer *out = test_buffer(device, NULL, count * sizeof *answers);
    test_run(device, trace_kernel_for(device), WEFT_GRID(count),
             WEFT_ARGS(w->accel, test_buffer(device, rays, count * sizeof *rays),
                       test_buffer(device, masks, count * sizeof *masks), w->models[0].point_buffer, out));
    test_read(out, answers, count * sizeof *answers);
}
