// Closest hits in a mesh of a million triangles, and the time to build its tree, beside Embree called directly.
// Everybody reads the same rays from memory, and writes the hits there.
#include "bench.h"
#include "ray_scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SPHERES = 1000, SIDE = 2048, QUICK_SPHERES = 20, QUICK_SIDE = 64, ROUNDS = 5, BRIEF_ROUNDS = 2 };
enum { MOST_TRACERS = 2, GPU_REPEATS = 8 };

static const struct {
    const char *name;
    weft_ray *(*make)(uint32_t side);
    double cuda_target; // in millions of rays a second
} ray_sets[] = {{"coherent", make_camera_rays, 1000}, {"incoherent", make_random_rays, 400}};

static const double native_target = 0.9, portable_target = 0.4, build_target = 3;

// A device, with the scene on it.
typedef struct tracer {
    const char *name;
    bool is_portable;
    weft_device *device;
    weft_geometry *mesh;
    weft_accel *accel;
    weft_kernel *kernel;
    weft_buffer *rays, *hits;
    double times[ROUNDS];
} tracer;

typedef struct trial {
    const options *chosen;
    ray_scene scene;
    uint32_t side, rounds;
    bool is_gpu;
    tracer tracers[MOST_TRACERS];
    uint32_t tracer_count;

    // Embree's trees, if it is there. Weft's tracers are all watertight, so the targets refer to the one that is too.
    embree_scene *watertight, *leaky;
} trial;

// ---- Weft ----

static tracer open_tracer(const trial *t, weft_device *like, bool portable) {
    static const char *const names[] = {[WEFT_TRACER_PORTABLE] = "Weft, portable",
                                        [WEFT_TRACER_EMBREE] = "Weft on Embree",
                                        [WEFT_TRACER_RAY_QUERIES] = "Weft on ray queries"};
    weft_error *error = NULL;
    weft_device *device = weft_device_create(
        NULL, WEFT_DEVICE_DESC(.name = weft_device_backend(like), .portable_tracer = portable), &error);
    check(error);
    uint64_t kind = weft_device_query(device, WEFT_CAP_RAY_TRACER);
    tracer made = {names[kind], kind == WEFT_TRACER_PORTABLE, .device = device};
    const triangle_mesh *mesh = &t->scene.mesh;
    weft_buffer *vertices = weft_buffer_create(
        device, WEFT_BUFFER_DESC(.size = mesh->vertex_count * sizeof *mesh->vertices, .data = mesh->vertices), &error);
    weft_buffer *triangles = weft_buffer_create(
        device, WEFT_BUFFER_DESC(.size = mesh->triangle_count * sizeof *mesh->triangles, .data = mesh->triangles),
        &error);
    made.mesh = weft_mesh_create(
        device, WEFT_MESH_DESC(.vertices = vertices, .triangles = triangles, .vertex_stride = sizeof *mesh->vertices),
        &error);
    made.accel = weft_accel_create(device, NULL, &error);
    weft_accel_add(made.accel, made.mesh, NULL, &error);
    made.kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.path = "bench/workloads/rays.weft"), &error);
    size_t count = (size_t)t->side * t->side;
    made.rays = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = count * sizeof(weft_ray)), &error);
    made.hits = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = count * sizeof(weft_surface_hit)), &error);
    check(error);
    weft_buffer_release(vertices);
    weft_buffer_release(triangles);
    return made;
}

static void close_tracer(const tracer *w) {
    weft_buffer_release(w->rays);
    weft_buffer_release(w->hits);
    weft_kernel_release(w->kernel);
    weft_accel_release(w->accel);
    weft_geometry_release(w->mesh);
    weft_device_release(w->device);
}

static double time_build(const tracer *w) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(w->device);
    settle();
    double start = milliseconds();
    weft_stream_build_geometry(stream, w->mesh, WEFT_FORCE_REBUILD, &error);
    weft_stream_build_accel(stream, w->accel, WEFT_FORCE_REBUILD, &error);
    weft_stream_synchronize(stream, &error);
    check(error);
    return milliseconds() - start;
}

static double time_trace(const tracer *w, uint32_t count, int repeats) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(w->device);
    settle();
    double start = milliseconds();
    for (int i = 0; i < repeats; i++)
        weft_dispatch(stream, w->kernel, WEFT_GRID(count), WEFT_ARGS(w->accel, w->rays, w->hits), &error);
    weft_stream_synchronize(stream, &error);
    check(error);
    return (milliseconds() - start) / repeats;
}

// ---- Embree ----

static double time_embree(const embree_scene *scene, embree_way way, const weft_ray *rays, weft_surface_hit *hits,
                          size_t count) {
    settle();
    double start = milliseconds();
    embree_trace(scene, way, rays, hits, count);
    return milliseconds() - start;
}

// By two tries of each on a band across the middle.
static embree_way best_way(const embree_scene *scene, const weft_ray *rays, weft_surface_hit *hits, size_t count) {
    embree_way best = SINGLE_RAYS;
    double best_time = INFINITY;
    for (int i = 0; i < 2 * WAY_COUNT; i++) {
        double time = time_embree(scene, i % WAY_COUNT, rays + count / 2, hits, count / 16);
        if (time >= best_time) continue;
        best = i % WAY_COUNT;
        best_time = time;
    }
    return best;
}

// ---- The table ----

// Starts a line, and yields how many times faster than Embree that is, or 0 if there is no Embree.
static double print_row(const char *what, const char *who, double time, double rays, double embree_time) {
    char row[96];
    snprintf(row, sizeof row, "%s: %s", what, who);
    printf("  %-56s %9.2f", row, time);
    record(row, "Time, ms", time);
    if (rays > 0) record(row, "Million rays a second", rays / time / 1e3);
    printf(rays > 0 ? " %9.2f" : "          ", rays / time / 1e3);
    if (embree_time <= 0) return 0;
    printf(" %6.2fx", embree_time / time);
    record(row, "Speed against Embree", embree_time / time);
    return embree_time / time;
}

static void measure_builds(trial *t, bool has_embree) {
    double embree_times[ROUNDS] = {0};
    for (uint32_t round = 0; round < t->rounds; round++) {
        for (tracer *w = t->tracers; w < t->tracers + t->tracer_count; w++) w->times[round] = time_build(w);
        if (!has_embree) continue;
        if (round) embree_release(t->watertight);
        settle();
        double start = milliseconds();
        t->watertight = embree_build(&t->scene.mesh, true);
        embree_times[round] = milliseconds() - start;
    }
    double embree_time = least(embree_times, t->rounds);
    if (has_embree) {
        print_row("build", "Embree", embree_time, 0, 0);
        putchar('\n');
    }
    for (tracer *w = t->tracers; w < t->tracers + t->tracer_count; w++) {
        double speed = print_row("build", w->name, least(w->times, t->rounds), 0, embree_time);
        if (w->is_portable && has_embree)
            judge(t->chosen, 1 / speed, build_target, "x the time");
        else
            putchar('\n');
    }
}

static void judge_tracer(const trial *t, const tracer *w, double speed, double rate, double cuda_target) {
    if (speed > 0)
        judge_speed(t->chosen, speed, w->is_portable ? portable_target : native_target);
    else if (t->is_gpu && !strcmp(weft_device_backend(w->device), "cuda"))
        judge_rate(t->chosen, rate, cuda_target, " million");
    else
        putchar('\n');
}

static void measure_rays(trial *t, size_t set) {
    static const char *const ways[] = {"single rays", "packets", "coherent packets"};
    const char *name = ray_sets[set].name;
    uint32_t count = t->side * t->side;
    weft_ray *rays = ray_sets[set].make(t->side);
    weft_surface_hit *hits = calloc(count, sizeof *hits), *embree_hits = calloc(count, sizeof *hits);
    if (!hits || !embree_hits) die("out of memory");
    weft_error *error = NULL;
    for (tracer *w = t->tracers; w < t->tracers + t->tracer_count; w++) {
        weft_buffer_write(w->rays, 0, rays, count * sizeof *rays, &error);
        time_trace(w, t->is_gpu ? count : count / 16, t->is_gpu ? GPU_REPEATS : 1);
    }
    embree_way way = t->watertight ? best_way(t->watertight, rays, hits, count) : SINGLE_RAYS;
    double embree_times[ROUNDS] = {0}, leaky_times[ROUNDS] = {0};
    for (uint32_t round = 0; round < t->rounds; round++) {
        if (t->leaky) leaky_times[round] = time_embree(t->leaky, way, rays, embree_hits, count);
        if (t->watertight) embree_times[round] = time_embree(t->watertight, way, rays, embree_hits, count);
        for (tracer *w = t->tracers; w < t->tracers + t->tracer_count; w++)
            w->times[round] = time_trace(w, count, t->is_gpu ? GPU_REPEATS : 1);
    }

    double embree_time = least(embree_times, t->rounds);
    if (t->watertight) {
        char who[48];
        snprintf(who, sizeof who, "Embree, %s", ways[way]);
        print_row(name, who, embree_time, count, 0);
        putchar('\n');
    }
    if (t->leaky) {
        print_row(name, "Embree, not watertight", least(leaky_times, t->rounds), count, embree_time);
        putchar('\n');
    }
    for (tracer *w = t->tracers; w < t->tracers + t->tracer_count; w++) {
        double time = least(w->times, t->rounds), speed = print_row(name, w->name, time, count, embree_time);
        judge_tracer(t, w, speed, count / time / 1e3, ray_sets[set].cuda_target);
        weft_buffer_read(w->hits, 0, hits, count * sizeof *hits, &error);
        check(error);
        check_hits(w->name, &t->scene, rays, hits, t->watertight ? embree_hits : NULL, count);
    }
    free(rays);
    free(hits);
    free(embree_hits);
}

void measure_ray_tracing(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    trial t = {.chosen = chosen,
               .scene = make_ray_scene(chosen->quick ? QUICK_SPHERES : SPHERES),
               .side = chosen->quick ? QUICK_SIDE : SIDE,
               .rounds = chosen->quick || chosen->brief ? BRIEF_ROUNDS : ROUNDS,
               .is_gpu = weft_device_query(device, WEFT_CAP_GPU)};
    printf("\nRays on %s: closest hits of %u rays in %u triangles, at best\n  %-56s %9s %9s %7s\n",
           weft_device_backend(device), t.side * t.side, t.scene.mesh.triangle_count, "", "ms", "M rays/s", "speed");
    const char *library = NULL, *reason = NULL;
    if (!strcmp(weft_device_backend(device), "cpu"))
        library = embree_load((uint32_t)weft_device_query(device, WEFT_CAP_COMPUTE_UNITS), &reason);
    if (reason) report_skip("Embree", reason);
    if (library) setenv("WEFT_EMBREE", library, 0); // the same version on both sides

    t.tracers[t.tracer_count++] = open_tracer(&t, device, false);
    if (!t.tracers[0].is_portable) t.tracers[t.tracer_count++] = open_tracer(&t, device, true);
    measure_builds(&t, library);
    if (library && !chosen->brief) t.leaky = embree_build(&t.scene.mesh, false);
    for (size_t set = 0; set < COUNT_OF(ray_sets); set++) measure_rays(&t, set);

    for (uint32_t i = 0; i < t.tracer_count; i++) close_tracer(&t.tracers[i]);
    if (t.leaky) embree_release(t.leaky);
    if (t.watertight) embree_release(t.watertight);
    if (library) embree_unload();
    free_ray_scene(&t.scene);
}
