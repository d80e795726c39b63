#include "render.h"

#include <stdlib.h>
#include <string.h>

// The build makes these of the files, so that the program runs from any folder.
// The kernel, and then its header.
extern const char *const embedded_names[], *const embedded_sources[];

enum { MOST_BINDINGS = 8, SAMPLES_IN_A_DISPATCH = 32, FIRST_BAND_PIXELS = 4096 };

// A dispatch takes a band of rows, which grows or shrinks to take about this. That is long enough to hide the wait
// after it, and far too short for a display's watchdog.
static const double dispatch_seconds = 0.1;

// The kernel's captures, each with a reference of its own.
typedef struct Bindings {
    weft_binding items[MOST_BINDINGS];
    uint32_t count;
    weft_buffer *buffers[MOST_BINDINGS];
    weft_accel *accel;
    weft_bindless_array *textures;
    weft_image *atlas;
} Bindings;

static weft_buffer *upload(weft_device *device, const char *label, const void *data, size_t size, weft_error **error) {
    return weft_buffer_create(device, WEFT_BUFFER_DESC(.label = label, .size = size, .data = data), error);
}

static weft_buffer *bind_buffer(weft_device *device, Bindings *bindings, const char *name, const void *data,
                                size_t size, weft_error **error) {
    weft_buffer *buffer = bindings->buffers[bindings->count] = upload(device, name, data, size, error);
    bindings->items[bindings->count++] = (weft_binding){name, WEFT_ARG(buffer)};
    return buffer;
}

// A mesh reads its positions straight from the corners that the kernel shades with.
static weft_geometry *build_mesh(weft_device *device, weft_buffer *corners, const Mesh *mesh, weft_error **error) {
    uint32_t *indices = allocate(mesh->corner_count, sizeof *indices);
    for (uint32_t i = 0; i < mesh->corner_count; i++) indices[i] = i;
    weft_buffer *triangles = upload(device, "triangles", indices, mesh->corner_count * sizeof *indices, error);
    free(indices);
    weft_buffer *vertices =
        weft_buffer_view(corners, mesh->first_corner * sizeof(Corner), mesh->corner_count * sizeof(Corner), error);
    weft_geometry *geometry = weft_mesh_create(
        device, WEFT_MESH_DESC(.vertices = vertices, .vertex_stride = sizeof(Corner), .triangles = triangles), error);
    weft_stream_build_geometry(weft_device_stream(device), geometry, WEFT_FORCE_REBUILD, error);
    weft_buffer_release(vertices);
    weft_buffer_release(triangles);
    return geometry;
}

static void bind_geometry(weft_device *device, const Scene *scene, Bindings *bindings, weft_error **error) {
    weft_buffer *corners =
        bind_buffer(device, bindings, "corners", scene->corners.items, scene->corners.count * sizeof(Corner), error);
    weft_geometry **meshes = allocate(scene->meshes.count, sizeof *meshes);
    for (uint32_t i = 0; i < scene->meshes.count; i++)
        meshes[i] = build_mesh(device, corners, &scene->meshes.items[i], error);

    weft_accel *accel = bindings->accel = weft_accel_create(device, WEFT_ACCEL_DESC(.label = "scene"), error);
    uint2 *placements = allocate(scene->instances.count, sizeof *placements);
    for (uint32_t i = 0; i < scene->instances.count; i++) {
        const Instance *instance = &scene->instances.items[i];
        weft_accel_add(accel, meshes[instance->mesh], (const float *)&instance->transform, error);
        placements[i] = weft_uint2_make(scene->meshes.items[instance->mesh].first_corner, instance->first_material);
    }
    weft_stream_build_accel(weft_device_stream(device), accel, WEFT_FORCE_REBUILD, error);
    bindings->items[bindings->count++] = (weft_binding){"scene", WEFT_ARG(accel)};
    bind_buffer(device, bindings, "placements", placements, scene->instances.count * sizeof *placements, error);

    free(placements);
    for (uint32_t i = 0; i < scene->meshes.count; i++) weft_geometry_release(meshes[i]);
    free(meshes);
}

static weft_image *upload_texture(weft_device *device, const Texture *texture, weft_error **error) {
    return weft_image_create(device,
                             WEFT_IMAGE_DESC(.label = "texture", .storage = WEFT_STORAGE_BYTE4_SRGB,
                                             .width = texture->width, .height = texture->height,
                                             .data = texture->texels),
                             error);
}

static void bind_textures(weft_device *device, const Scene *scene, Bindings *bindings, weft_error **error) {
    weft_bindless_array *slots = bindings->textures =
        weft_bindless_array_create(device, WEFT_BINDLESS_ARRAY_DESC(.slot_count = scene->textures.count + 1), error);
    for (uint32_t i = 0; i < scene->textures.count; i++) {
        weft_image *image = upload_texture(device, &scene->textures.items[i], error);
        weft_bindless_array_set_image(slots, i, image, WEFT_SAMPLER_LINEAR_POINT_REPEAT, error);
        weft_image_release(image);
    }
    weft_stream_update_bindless_array(weft_device_stream(device), slots, error);
    bindings->items[bindings->count++] = (weft_binding){"textures", WEFT_ARG(slots)};
}

static void bind_atlas(weft_device *device, const Scene *scene, Bindings *bindings, weft_error **error) {
    Texture atlas = {.width = 1, .height = 1};
    uint4 *places = allocate(scene->textures.count + 1, sizeof *places);
    for (uint32_t i = 0; i < scene->textures.count; i++) {
        const Texture *texture = &scene->textures.items[i];
        places[i] = weft_uint4_make(texture->width, texture->height, atlas.height, 0);
        atlas.width = weft_uint_max(atlas.width, texture->width);
        atlas.height += texture->height;
    }
    atlas.texels = allocate((size_t)atlas.width * atlas.height, 4);
    for (uint32_t i = 0; i < scene->textures.count; i++)
        for (size_t row = 0, bytes = 4 * (size_t)places[i].x; row < places[i].y; row++)
            memcpy(atlas.texels + 4 * (places[i].z + row) * atlas.width, scene->textures.items[i].texels + row * bytes,
                   bytes);
    bindings->atlas = upload_texture(device, &atlas, error);
    bindings->items[bindings->count++] = (weft_binding){"atlas", WEFT_ARG(bindings->atlas)};
    bind_buffer(device, bindings, "atlas_places", places, (scene->textures.count + 1) * sizeof *places, error);
    free(atlas.texels);
    free(places);
}

static void bind_lights(weft_device *device, const Scene *scene, Bindings *bindings, View *view, weft_error **error) {
    LIST(Light) lights = {0};
    double power = 0;
    for (uint32_t i = 0; i < scene->instances.count; i++) {
        const Instance *instance = &scene->instances.items[i];
        const Mesh *mesh = &scene->meshes.items[instance->mesh];
        for (uint32_t first = 0; first < mesh->corner_count; first += 3) {
            const Corner *corners = &scene->corners.items[mesh->first_corner + first];
            Light light = {.emission = scene->materials.items[instance->first_material + corners->material].emission};
            float brightness = weft_float3_reduce_sum(light.emission);
            if (brightness <= 0) continue;
            for (int k = 0; k < 3; k++) {
                float4 p = weft_float4x4_mul_vector(instance->transform, weft_float4_extend(corners[k].position, 1));
                light.corners[k] = xyz(p.x, p.y, p.z);
            }
            float3 span = weft_float3_cross(weft_float3_sub(light.corners[1], light.corners[0]),
                                            weft_float3_sub(light.corners[2], light.corners[0]));
            power += 0.5 * weft_float3_length(span) * brightness;
            light.power_so_far = (float)power;
            APPEND(lights, light);
        }
    }
    view->light_count = power > 0 ? lights.count : 0;
    view->light_power = (float)power;
    APPEND(lights, (Light){0}); // a buffer cannot be empty
    bind_buffer(device, bindings, "lights", lights.items, lights.count * sizeof(Light), error);
    free(lights.items);
}

static weft_kernel *compile(weft_device *device, const Scene *scene, View *view, weft_error **error) {
    Bindings bindings = {0};
    bool is_bindless = weft_device_query(device, WEFT_CAP_BINDLESS);
    bind_geometry(device, scene, &bindings, error);
    bind_buffer(device, &bindings, "materials", scene->materials.items, scene->materials.count * sizeof(Material),
                error);
    bind_lights(device, scene, &bindings, view, error);
    (is_bindless ? bind_textures : bind_atlas)(device, scene, &bindings, error);

    weft_module *module = weft_module_parse(
        WEFT_SOURCE_DESC(.source = embedded_sources[0], .path = embedded_names[0],
                         .defines = (const char *[]){is_bindless ? "BINDLESS=1" : "BINDLESS=0"}, .define_count = 1,
                         .header_names = embedded_names + 1, .header_sources = embedded_sources + 1, .header_count = 1),
        error);
    weft_kernel *kernel = weft_kernel_compile(
        device,
        WEFT_KERNEL_DESC(.module = module, .captures = bindings.items, .capture_count = bindings.count,
                         .storages = WEFT_STORAGE_BIT(WEFT_STORAGE_BYTE4_SRGB), .tuning = WEFT_TUNING_NEVER),
        error);

    // The kernel keeps its captures alive.
    weft_module_release(module);
    for (uint32_t i = 0; i < bindings.count; i++) weft_buffer_release(bindings.buffers[i]);
    weft_accel_release(bindings.accel);
    weft_bindless_array_release(bindings.textures);
    weft_image_release(bindings.atlas);
    return kernel;
}

static View view_of(const Scene *scene, const Frame *frame) {
    float3 forward = weft_float3_normalize(weft_float3_sub(scene->target, scene->eye));
    bool is_vertical = forward.x == 0 && forward.z == 0;
    float3 right = is_vertical ? xyz(1, 0, 0) : weft_float3_normalize(weft_float3_cross(forward, xyz(0, 1, 0)));
    float scale = HALF_VIEW / (float)weft_uint_min(frame->width, frame->height);
    return (View){.eye = scene->eye,
                  .forward = forward,
                  .right = weft_float3_scale(right, scale * (float)frame->width),
                  .up = weft_float3_scale(weft_float3_cross(right, forward), scale * (float)frame->height),
                  .horizon = scene->horizon,
                  .zenith = scene->zenith,
                  .size = {frame->width, frame->height}};
}

double render(weft_device *device, const Scene *scene, const Frame *frame, weft_error **error) {
    View view = view_of(scene, frame);
    weft_kernel *kernel = compile(device, scene, &view, error);
    size_t row_size = frame->width * sizeof *frame->sums, size = row_size * frame->height;
    weft_buffer *sums = upload(device, "sums", NULL, size, error);
    weft_stream *stream = weft_device_stream(device);

    // Some software drivers stop a thread after so many turns of its loops, so they get one sample at a time.
    uint32_t batch = weft_device_query(device, WEFT_CAP_MAX_LOOP_TURNS) == UINT64_MAX ? SAMPLES_IN_A_DISPATCH : 1;
    uint32_t least_band = FIRST_BAND_PIXELS / frame->width + 1, band = least_band;
    weft_clock clock = weft_clock_start();
    double seconds = 0, done = 0;
    for (uint32_t sample = 0, row = 0; sample < frame->samples && !*error;) {
        uint32_t end = weft_uint_min(sample + batch, frame->samples), rows = weft_uint_min(band, frame->height - row);
        weft_buffer *part = weft_buffer_view(sums, row * row_size, rows * row_size, error);
        weft_dispatch(stream, kernel, WEFT_GRID(frame->width, rows),
                      WEFT_ARGS(WEFT_VALUE(view), row, sample, end, part), error);
        weft_buffer_release(part);
        if (weft_stream_synchronize(stream, error)) break;

        double before = seconds;
        seconds = weft_clock_toc(&clock) / 1000;
        if (rows == band && seconds - before < dispatch_seconds) band *= 2;
        if (seconds - before > 4 * dispatch_seconds) band = weft_uint_max(band / 2, least_band);
        done += (double)rows * (end - sample);
        if (frame->on_progress) frame->on_progress(done / ((double)frame->height * frame->samples), seconds);
        row = (row + rows) % frame->height;
        if (row == 0) sample = end;
    }
    weft_buffer_read(sums, 0, frame->sums, size, error);
    weft_buffer_release(sums);
    weft_kernel_release(kernel);
    return seconds;
}
